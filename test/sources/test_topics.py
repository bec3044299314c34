import pytest
from sources.drivers import DRIVERS

from gaze_perception import Settings
from gaze_perception.sources import topics
from gaze_perception.sources.topics import find_topics, own_topics

TRANSPORTS = "/compressed", "/compressedDepth", "/zstd"


def graph(*names):
    def kind(name):
        if name.endswith(TRANSPORTS):
            return topics.COMPRESSED
        kinds = {"camera_info": topics.CAMERA_INFO, "targets": "gaze_msgs/msg/GazeArray"}
        return kinds.get(name.rpartition("/")[2], topics.IMAGE)

    return {x: kind(x) for x in names}


def camera(namespace):
    return [f"{namespace}/{x}" for x in ("color/image_raw", "depth/image_raw", "color/camera_info")]


def found(types, **settings):
    chosen = find_topics(types, Settings(**settings))[0]
    return [chosen.get(role) for role in ("color", "depth", "camera_info")]


@pytest.mark.parametrize("namespace", ["", "/robot1"])
@pytest.mark.parametrize("driver", DRIVERS.values(), ids=DRIVERS)
def test_each_driver_is_found_among_all_that_image_transport_offers(driver, namespace):
    color, depth, *_ = names = [namespace + x for x in (driver.color, driver.depth, *driver.others)]
    types = graph(*names, *(x + end for x in names for end in TRANSPORTS))
    for preset in ("auto", driver.preset):
        assert found(types, camera=preset)[:2] == [color, depth]
        packed = found(types, camera=preset, prefer_compressed=True)[:2]
        assert packed == [f"{color}/compressed", f"{depth}/compressedDepth"]


def test_a_namespace_called_depth_camera_is_no_depth_topic():
    names = ["/depth_camera/image_raw", "/depth_camera/depth/image_raw"]
    assert found(graph(*names))[:2] == names


def test_two_cameras_are_told_apart_by_colour_alone():
    types = graph(*camera("/a"), *camera("/b"))
    problem = find_topics(types, Settings())[1]["color"]
    assert "color_topic to one of: /a/color/image_raw, /b/color" in problem
    assert found(types, color_topic="b/color/image_raw") == camera("/b")


def test_a_node_takes_its_namespaces_camera_and_never_another_nodes():
    assert found(own_topics(graph(*camera("/a"), *camera("/ab")), "/a")) == camera("/a")
    types = graph(*camera("/a"), "/a/gaze/targets", "/b/gaze/targets", "/gaze/targets")
    assert found(own_topics(types, "/b")) == found(own_topics(types, "")) == [None] * 3
    assert found(own_topics(types | graph(*camera("/camera")), "/b")) == camera("/camera")


def test_our_own_pictures_are_never_a_camera():
    ours = (
        "/gaze/overlay",
        "/a/gaze/overlay/compressed",
        "/gaze/heatmaps",
        "/humans/faces/a/cropped",
    )
    assert found(graph(*ours)) == [None] * 3
    assert found(own_topics(graph(*ours, *camera("/camera")), "/a")) == camera("/camera")


def test_a_wrong_name_lists_the_right_ones():
    problem = find_topics(graph("/image_raw"), Settings(color_topic="/typo"))[1]["color"]
    assert problem == "There is no topic /typo. Set color_topic to one of: /image_raw."

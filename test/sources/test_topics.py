import pytest

from gaze_perception import GazeError
from gaze_perception.sources import topics
from gaze_perception.sources.topics import find_camera_info, find_color, find_depth

REALSENSE = "/camera/camera/"
CAMERAS = [  # colour, depth, and other images
    (
        REALSENSE + "color/image_raw",
        REALSENSE + "aligned_depth_to_color/image_raw",
        [REALSENSE + "depth/image_rect_raw", REALSENSE + "infra1/image_rect_raw"],
    ),
    (
        "/rgb/image_raw",
        "/depth_to_rgb/image_raw",
        ["/depth/image_raw", "/rgb_to_depth/image_raw", "/ir/image_raw"],
    ),
    ("/camera/color/image_raw", "/camera/depth/image_raw", ["/camera/left_ir/image_raw"]),
    (
        "/zed/zed_node/rgb/color/rect/image",
        "/zed/zed_node/depth/depth_registered",
        ["/zed/zed_node/confidence/confidence_map"],
    ),
    ("/oak/rgb/image_raw", "/oak/stereo/image_raw", ["/oak/rgb/image_rect"]),
    (
        "/head_front_camera/rgb/image_raw",
        "/head_front_camera/depth_registered/image_raw",
        ["/head_front_camera/rgb/image_rect_color", "/head_front_camera/depth/image_raw"],
    ),
    ("/depth_camera/image_raw", "/depth_camera/depth/image_raw", []),
    ("/rgbd_camera/image", "/rgbd_camera/depth_image", []),
]


def graph(*names):
    return {x: topics.COMPRESSED if "compressed" in x else topics.IMAGE for x in names}


@pytest.mark.parametrize(("color", "depth", "others"), CAMERAS)
def test_each_driver_is_found_raw_and_compressed(color, depth, others):
    transports = [x + end for x in (color, depth) for end in ("/compressed", "/compressedDepth")]
    for types, ends in (
        (graph(color, depth, *others, *transports), ("", "")),
        (graph(*transports), ("/compressed", "/compressedDepth")),
    ):
        found = find_color(types, "")
        assert (found, find_depth(types, "", found)) == (color + ends[0], depth + ends[1])


def test_two_cameras_must_be_told_apart_by_colour_alone():
    types = graph(*(f"/{x}/{kind}/image_raw" for x in "ab" for kind in ("color", "depth")))
    types["/b/color/camera_info"] = topics.CAMERA_INFO
    with pytest.raises(GazeError, match="color_topic to one of: /a/color/image_raw, /b/color"):
        find_color(types, "")
    color = find_color(types, "b/color/image_raw")
    assert find_depth(types, "", color) == "/b/depth/image_raw"
    assert find_camera_info(types, "", color) == "/b/color/camera_info"


def test_a_wrong_name_lists_the_right_ones():
    with pytest.raises(GazeError, match=r"no topic /typo.*/image_raw"):
        find_color(graph("/image_raw"), "/typo")

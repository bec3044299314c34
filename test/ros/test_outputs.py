"""What the node publishes beside targets and events."""

import re
from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from recordings import COLOR, DEPTH, image, transform
from ros.rig import EYES_M, LATCHED, shot, shots
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import Image, PointCloud2
from sources.drivers import SAMPLE
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import Marker, MarkerArray

from gaze_perception.drawing.overlay import person_color
from gaze_perception.ros import outputs
from gaze_perception.sources.messages import color_of, depth_of

UPRIGHT = (-0.5, 0.5, -0.5, 0.5)


def test_pictures_show_the_frame_and_its_result(rig):
    overlays, heatmaps = (rig.listen(Image, f"/gaze/{x}") for x in ("overlay", "heatmaps"))
    clouds = rig.listen(PointCloud2, "/gaze/cloud")
    mount = {"/tf_static": transform("base_link", "optical", (0, 0, 1.2), UPRIGHT)}
    rig.start(moments := [mount | x for x in shots(2)], target_frame="base_link")
    rig.send(moments)
    rig.wait(lambda: len(overlays) == len(heatmaps) == len(clouds) == 2)
    assert [x[1].header.frame_id for x in (overlays, heatmaps)] == ["optical"] * 2
    assert clouds[1].header == rig.targets[1].header

    gaze, overlay = rig.results[1].gazes[0], color_of(overlays[1])
    assert tuple(overlay[100, round(gaze.head_box_px[0])]) == person_color(gaze.person_id)
    assert (overlay == SAMPLE.color).all(-1).mean() > 0.9
    heatmap = depth_of(heatmaps[1])
    assert (heatmap.shape, heatmap.sum()) == ((64, 64), pytest.approx(1, abs=1e-3))

    points = np.frombuffer(clouds[1].data, [("xyz", "<f4", 3), ("bgra", "u1", 4)])
    optical = Rotation.from_quat(UPRIGHT).inv().apply(points["xyz"] - (0, 0, 1.2))
    x, y = SAMPLE.intrinsics.project(optical).round().astype(int).T
    assert len(points) > 10_000
    assert optical[:, 2] == pytest.approx(SAMPLE.depth_m[y, x], abs=1e-4)
    assert (points["bgra"][:, 2::-1] == SAMPLE.color[y, x]).all()


def test_each_encoding_reaches_the_overlay_in_the_right_colours(rig):
    overlays = rig.listen(Image, "/gaze/overlay")
    cells = {
        "bgr8": [[(30, 100, 200)] * 2] * 2,
        "bgra8": [[(30, 100, 200, 255)] * 2] * 2,
        "yuv422": [[(82, 121), (177, 121)]] * 2,
        "yuyv": [[(121, 82), (121, 177)]] * 2,
        "bayer_rggb8": [[(200,), (100,)], [(100,), (30,)]],
    }
    moments = [
        shot(x) | {COLOR: image(np.tile(np.uint8(cell), (24, 32, 1)), name, x, padding=3)}
        for x, (name, cell) in enumerate(cells.items())
    ]
    rig.start(moments)
    rig.send(moments)
    rig.wait(lambda: len(overlays) == len(cells))
    for overlay in overlays:
        assert np.median(color_of(overlay), (0, 1)) == pytest.approx((200, 100, 30), abs=2)


def test_markers_follow_a_person_in_an_upright_view_and_go_with_them(rig):
    markers = rig.listen(MarkerArray, "/gaze/markers")
    moments = [shot(100), shot(100.1, color=np.zeros_like(SAMPLE.color))]
    rig.start(moments)
    fixed = rig.listen(TFMessage, "/tf_static", LATCHED)
    rig.send(moments)
    rig.wait(
        lambda: len(markers) == 2 and fixed and fixed[-1].transforms[0].header.frame_id == "optical"
    )
    shown, gone = ({x.ns: x for x in each.markers} for each in markers)
    assert set(shown) == set(gone) == {"head", "cone", "ray", "target", "label"}
    assert shown["head"].pose.position == rig.targets[0].gazes[0].origin
    assert {x.action for x in gone.values()} == {Marker.DELETE}

    (view,) = fixed[-1].transforms
    turn = view.transform.rotation
    eyes = Rotation.from_quat((turn.x, turn.y, turn.z, turn.w)).inv().apply(EYES_M)
    assert (view.child_frame_id, eyes) == ("gaze_view", pytest.approx((1, 0.05, 0.253)))


def test_invalid_depth_puts_no_nan_into_markers_transforms_or_the_cloud(rig):
    markers, tf = rig.listen(MarkerArray, "/gaze/markers"), rig.listen(TFMessage, "/tf")
    clouds, moments = rig.listen(PointCloud2, "/gaze/cloud"), shots(4)
    for index, part in enumerate([np.s_[::3], np.s_[:, 400:], np.s_[:200, 205:375], np.s_[:]]):
        depth_m = SAMPLE.depth_m.copy()
        depth_m[part] = np.resize([np.nan, np.inf, -np.inf, 0], depth_m[part].shape)
        moments[index][DEPTH] = image(depth_m, "32FC1", 100 + index / 10)
    rig.start(moments)
    rig.send(moments)
    rig.wait(lambda: len(markers) == len(tf) == len(clouds) == 4)
    assert [x.gazes[0].has_depth for x in rig.targets] == [True, True, False, False]
    assert not re.search(r"\b(nan|inf)\b", repr((markers, tf, rig.targets)))
    assert all(
        np.isfinite(np.reshape(np.frombuffer(x.data, "f4"), (-1, 4))[:, :3]).all() for x in clouds
    )
    assert (clouds[3].width, rig.warnings) == (0, [])


@pytest.mark.parametrize("subscribers", [0, 1])
def test_pictures_are_only_made_for_a_subscriber(pipeline, monkeypatch, subscribers):
    made = Counter()
    for name in ("draw", "to_image", "to_cloud"):
        monkeypatch.setattr(outputs, name, lambda *_, name=name: made.update([name]))
    topic = SimpleNamespace(get_subscription_count=lambda: subscribers, publish=lambda _: None)
    node = SimpleNamespace(create_publisher=lambda *_: topic, get_namespace=lambda: "/")
    quiet = SimpleNamespace(
        runtime=pipeline.runtime, settings=replace(pipeline.settings, ros4hri="false")
    )
    outputs.Outputs(node, quiet).publish(SAMPLE, pipeline(SAMPLE))
    assert made == ({"draw": 1, "to_image": 2, "to_cloud": 1} if subscribers else {})

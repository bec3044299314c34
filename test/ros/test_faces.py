"""REP-155, as a ROS4HRI robot hears it."""

import numpy as np
import pytest
import rclpy
from hri_msgs.msg import Gaze, IdsList, NormalizedRegionOfInterest2D
from ros.rig import EYES_M, shots
from sensor_msgs.msg import Image
from sources.drivers import SAMPLE
from tf2_msgs.msg import TFMessage

from gaze_msgs.msg import GazeArray
from gaze_perception.geometry.poses import pose_of
from gaze_perception.sources.messages import color_of

TRACKED = "/humans/faces/tracked"


def pose(stamped):
    at, turn = stamped.transform.translation, stamped.transform.rotation
    return pose_of((at.x, at.y, at.z), (turn.x, turn.y, turn.z, turn.w))


def test_a_face_has_its_topics_and_frames_until_it_leaves(rig):
    tracked, gazing = rig.listen(IdsList, TRACKED), rig.listen(Gaze, "/humans/interactions/gazing")
    tf = rig.listen(TFMessage, "/tf")
    rig.start(moments := shots(100))
    rig.send(moments[:2])
    rig.wait(lambda: tracked and gazing and tf)
    (name,) = tracked[-1].ids
    regions = rig.listen(NormalizedRegionOfInterest2D, f"/humans/faces/{name}/roi")
    crops = rig.listen(Image, f"/humans/faces/{name}/cropped")
    later = iter(moments[2:])
    while not (regions and crops):  # Discovery takes a few frames.
        rig.send([next(later)])

    gaze, roi, crop = rig.results[-1].gazes[0], regions[-1], color_of(crops[-1])
    box = np.multiply((roi.xmin, roi.ymin, roi.xmax, roi.ymax), SAMPLE.box_scale)
    assert (box, roi.c) == (pytest.approx(gaze.head_box_px, abs=2), pytest.approx(1, abs=0.05))
    x0, y0, x1, y1 = box.round().astype(int)
    assert crop.shape == (128, 128, 3) and not crop[:, :8].any() and not crop[:, -8:].any()
    assert crop[:, 13:-13].mean((0, 1)) == pytest.approx(
        SAMPLE.color[y0:y1, x0:x1].mean((0, 1)), abs=6
    )
    assert (gazing[-1].sender, gazing[-1].receiver) == (name, "")

    face, eyes = tf[-1].transforms
    assert [(x.header.frame_id, x.child_frame_id) for x in (face, eyes)] == [
        ("optical", f"face_{name}"),
        (f"face_{name}", f"gaze_{name}"),
    ]
    face, eyes = pose(face), pose(face) @ pose(eyes)
    assert face[:3, 3] == pytest.approx(EYES_M, abs=0.015)
    for forward in (face[:3, 0], eyes[:3, 2]):
        assert forward == pytest.approx(gaze.direction, abs=0.02)
    # She faces the camera, so her up is its -y and her right is its -x.
    assert face[1, 2] < -0.9 and eyes[0, 0] < -0.9 and eyes[1, 1] > 0.9

    rig.send(shots(1, start=115, color=np.zeros_like(SAMPLE.color)))
    rig.wait(
        lambda: not (tracked[-1].ids or rig.node.count_publishers(f"/humans/faces/{name}/roi"))
    )
    assert not rig.warnings


@pytest.mark.parametrize(
    ("other", "is_like_us", "mode", "speaks"),
    [
        ("hri_face_detect", False, "auto", False),
        ("hri_face_detect", False, "true", True),
        ("gaze_rear", True, "auto", True),
        ("front_gaze", True, "auto", False),
    ],
)
def test_only_one_node_lists_faces(rig, other, is_like_us, mode, speaks):
    node = rclpy.create_node(other, context=rig.node.context)
    try:
        node.create_publisher(IdsList, TRACKED, 1)
        if is_like_us:
            node.create_publisher(GazeArray, "/gaze/targets", 1)
        tracked = rig.listen(IdsList, TRACKED)
        rig.start(moments := shots(3), ros4hri=mode)
        rig.send(moments)
        rig.pause(0.1)
        assert bool(tracked) == speaks
    finally:
        node.destroy_node()

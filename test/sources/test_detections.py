import math
from dataclasses import replace

import numpy as np
import pytest
from recordings import camera_messages, detections, header, write_bag
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from sources.drivers import SAMPLE

from gaze_perception import GazeError, Settings
from gaze_perception.frame import Detection
from gaze_perception.sources.detections import read_detections
from gaze_perception.sources.inputs import open_input

NOETIC = {
    "ObjectHypothesisWithPose": "int64 id\nfloat64 score",
    "BoundingBox2D": "geometry_msgs/Pose2D center\nfloat64 size_x\nfloat64 size_y",
    "Detection2D": "Header header\nObjectHypothesisWithPose[] results\nBoundingBox2D bbox",
    "Detection2DArray": "Header header\nDetection2D[] detections",
}


def test_a_ros_1_bags_detections_are_read(tmp_path):
    store = get_typestore(Stores.ROS1_NOETIC)
    for name, text in NOETIC.items():
        store.register(get_types_from_msg(text, f"vision_msgs/msg/{name}"))
    guess, box, one, many = (store.types[f"vision_msgs/msg/{name}"] for name in NOETIC)
    at, stamp = store.types["geometry_msgs/msg/Pose2D"](50, 60, 0), header(100, store=store)
    found = many(stamp, [one(stamp, [guess(3, 0.25), guess(47, 0.5)], box(at, 20, 10))])
    messages = [("/parts", found), *camera_messages(SAMPLE, 1, store)]
    path = write_bag(tmp_path / "a.bag", messages, store=store)
    ((_, frame),) = open_input(path, Settings(objects_topic="/parts")).frames
    assert frame.detections.objects == (Detection("", "47", 0.5, (40, 55, 60, 65)),)


def test_a_turned_box_is_enclosed_and_a_broken_one_left_out():
    boxes = [((50, 60), (20, 10)), ((math.nan, 0), (1, 1)), ((0, 0), (0, 1)), ((1e300, 0), (1, 1))]
    message = detections([(str(index), "cup", *box) for index, box in enumerate(boxes)])
    message.detections[0].bbox.center.theta = math.pi / 2
    (found,) = read_detections(message, np.eye(4))
    assert found.box_px == pytest.approx((45, 50, 55, 70))
    with pytest.raises(GazeError, match="more than 100 detections"):
        read_detections(replace(message, detections=message.detections * 26), np.eye(4))


@pytest.mark.parametrize(
    ("seconds", "frame_id", "cause"),
    [(90, "optical", "Check the detector's stamps"), (100, "map", "No transform links map")],
)
def test_detections_that_cannot_be_placed_are_left_out(tmp_path, caplog, seconds, frame_id, cause):
    found = detections([("a", "cup", (0, 0, 1), (0.1, 0.1, 0.1))], seconds, frame_id)
    path = write_bag(tmp_path / "bag", [("/parts", found), *camera_messages(SAMPLE, 2)])
    frames = open_input(path, Settings(objects_topic="/parts")).frames
    assert [frame.detections for _, frame in frames] == [None] * 2
    (warning,) = caplog.messages
    assert cause in warning

"""The real node in its own process, with the shipped weights, over Fast DDS."""

import array
import signal
import subprocess
import sys
import time
from dataclasses import replace
from itertools import count

import cv2
import numpy as np
import pytest
from rclpy.qos import qos_profile_sensor_data
from recordings import write_rgbd
from sensor_msgs.msg import CompressedImage, Image
from visualization_msgs.msg import Marker, MarkerArray

from gaze_perception import Frame, Settings
from gaze_perception.ros.player import running_node, to_camera_messages
from gaze_perception.sources.inputs import open_input
from gaze_perception.sources.messages import stamp_ns

# Each test starts earlier than the last, so the node begins afresh.
EPOCHS = count(1_000_000 * 10**9, -1000 * 10**9)


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    return tmp_path_factory.mktemp("node") / "log"


@pytest.fixture(scope="module")
def running(pipeline, log):
    with log.open("wb") as file, running_node(Settings(device="cpu"), file) as player:
        yield player


@pytest.fixture
def player(running):
    running.connect(with_depth=True)
    return running


def test_a_recording_gives_targets_and_markers(player, pipeline, frame, tmp_path, log):
    markers = []
    subscription = player.node.create_subscription(MarkerArray, "/gaze/markers", markers.append, 10)
    player.wait(lambda: False, 1)
    start, stream = next(EPOCHS), pipeline.stream()
    for _, recorded in open_input(write_rgbd(tmp_path, frame, 5), Settings()).frames:
        recorded = replace(recorded, stamp_ns=start + recorded.stamp_ns)
        player.ask(recorded)
        message, expected = player.heard[-1][1], stream(recorded)
        assert stamp_ns(message) == recorded.stamp_ns
        assert (message.header.frame_id, message.camera_frame_id) == (frame.frame_id,) * 2
        assert (message.width, message.height) == (640, 480)
        (gaze,) = message.gazes
        assert gaze.has_depth
        assert (gaze.origin.x, gaze.origin.y, gaze.origin.z) == pytest.approx(
            (-0.057, -0.25, 1), abs=0.04
        )
        assert gaze.direction.z == pytest.approx(expected.gazes[0].direction[2], abs=1e-3)
        assert gaze.target_kind == expected.gazes[0].target_kind
        assert [x.label for x in message.objects] == [x.label for x in expected.objects]
    assert gaze.dwell.nanosec == 400_000_000

    nobody = player.ask(replace(frame, color=np.zeros_like(frame.color), stamp_ns=start + 10**9))
    assert nobody.gazes == ()
    assert player.wait(lambda: markers and stamp_ns(markers[-1].markers[0]) == nobody.stamp_ns, 10)
    shown, gone = ({x.ns: x for x in each.markers} for each in markers[-2:])
    assert set(shown) == set(gone) >= {"head", "cone", "ray", "label"}
    assert shown["head"].pose.position == gaze.origin
    assert {x.action for x in gone.values()} == {Marker.DELETE}
    assert "Running on OpenVINO" in log.read_text()
    player.node.destroy_subscription(subscription)


def test_a_camera_that_restarts_best_effort_and_without_depth_is_heard(running, frame):
    running.connect(with_depth=False, qos=qos_profile_sensor_data)
    small = Frame(frame.color[::4, ::4].copy(), stamp_ns=next(EPOCHS))
    assert [gaze.has_depth for gaze in running.ask(small).gazes] == [False]


def test_the_node_outlives_a_broken_image(player, frame, log):
    start = next(EPOCHS)
    messages = to_camera_messages(replace(frame, stamp_ns=start))
    messages[-1].data = array.array("B", b"short")
    player.publish(messages)
    assert player.wait(
        lambda: "Dropped a frame (1 so far). A 640x480 rgb8 image has 5 bytes" in log.read_text(),
        10,
    )
    assert len(player.ask(replace(frame, stamp_ns=start + 1)).gazes) == 1


def test_a_burst_is_skipped_through_to_its_newest_frame(player, frame):
    start = next(EPOCHS)
    stamps = [start + index * 10**9 for index in range(40)]
    burst = [to_camera_messages(replace(frame, stamp_ns=stamp)) for stamp in stamps]
    player.heard.clear()
    for messages in burst:
        player.publish(messages)
        time.sleep(0.003)
    assert player.wait(lambda: player.heard and stamp_ns(player.heard[-1][1]) == stamps[-1], 30)
    heard = [stamp_ns(message) for _, message in player.heard]
    assert heard == sorted(heard)
    assert len(heard) < len(stamps)


def test_a_camera_with_only_compressed_images_is_found(pipeline, frame):
    with running_node(Settings(device="cpu", use_depth=False)) as player:
        camera = player.node.create_publisher(CompressedImage, "/webcam/image_raw/compressed", 1)
        jpeg = cv2.imencode(".jpg", frame.color[..., ::-1])[1].tobytes()
        message = CompressedImage(format="jpeg", data=array.array("B", jpeg))
        player.node.create_timer(0.2, lambda: camera.publish(message))
        assert player.wait(lambda: player.heard, 60)
        (gaze,) = player.heard[0][1].gazes
        assert gaze.head_box_px == pytest.approx((215, 20, 365, 185), abs=20)


def test_a_wrong_topic_is_named_beside_the_right_ones_and_ctrl_c_is_clean(pipeline, tmp_path):
    log = tmp_path / "log"
    with log.open("wb") as file, running_node(Settings(color_topic="/typo"), file) as player:
        player.node.create_publisher(Image, "/webcam/image_raw", 1)
        warning = "There is no topic /typo. Set color_topic to one of: /webcam/image_raw."
        assert player.wait(lambda: warning in log.read_text(), 60)
        player.process.send_signal(signal.SIGINT)
        assert player.process.wait(30) == 0
    assert "Traceback" not in log.read_text()


@pytest.mark.parametrize(
    ("parameter", "cause"),
    [("model:=/no/such/file", "no weights file"), ("max_people:=0", "from 1 to 40")],
)
def test_a_bad_parameter_ends_the_node_with_one_message(running, parameter, cause):
    command = [sys.executable, "-m", "gaze_perception.ros.node", "--ros-args", "-p", parameter]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
    assert done.returncode == 1
    (line,) = done.stderr.splitlines()
    assert cause in line

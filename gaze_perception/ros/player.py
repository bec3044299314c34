"""Plays frames into a real node in another process, and hears what it publishes."""

import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import numpy as np
import rclpy
import yaml
from rclpy.executors import SingleThreadedExecutor
from rclpy.time import Time
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header

from gaze_msgs.msg import GazeArray
from gaze_perception.errors import GazeError
from gaze_perception.frame import Frame
from gaze_perception.result import Result
from gaze_perception.ros.messages import from_message
from gaze_perception.ros.pictures import to_image
from gaze_perception.settings import Settings

TOPICS = (
    ("/camera/color/camera_info", CameraInfo),
    ("/camera/aligned_depth_to_color/image_raw", Image),
    ("/camera/color/image_raw", Image),
)
_START_SEC = 1800  # The first start downloads and compiles the model.
_ANSWER_SEC = 10


def to_camera_messages(frame: Frame) -> list[Any]:
    """Return a message, or None, for each of TOPICS. They share one header."""
    header = Header(stamp=Time(nanoseconds=frame.stamp_ns).to_msg(), frame_id=frame.frame_id)
    camera = frame.intrinsics
    info = CameraInfo(header=header, width=camera.width, height=camera.height)
    info.k[:] = (camera.fx, 0, camera.cx, 0, camera.fy, camera.cy, 0, 0, 1)
    info.d = list(camera.distortion)
    info.distortion_model = "equidistant" if camera.fisheye else "rational_polynomial"
    depth = None
    if frame.depth_m is not None:
        millimetres = np.where(abs(frame.depth_m) < 65, frame.depth_m, 0).clip(0) * 1000
        depth = to_image(millimetres.round().astype(np.uint16), "16UC1", header)
    return [info, depth, to_image(frame.color, "rgb8", header)]


class Player:
    """A camera, and a subscriber to /gaze/targets."""

    def __init__(self, node: Any, executor: Any, process: "subprocess.Popen[bytes]") -> None:
        self.node, self.process = node, process
        self.heard: list[tuple[float, Any]] = []  # when, and the GazeArray
        self.publishers: list[Any] = []
        self._executor = executor
        node.create_subscription(
            GazeArray, "/gaze/targets", lambda x: self.heard.append((time.monotonic(), x)), 100
        )

    def wait(self, done: Callable[[], object], timeout_sec: float) -> bool:
        """Listen until `done()`, and tell whether that came in time."""
        deadline = time.monotonic() + timeout_sec
        while not done():
            if self.process.poll() is not None:
                raise GazeError("The node stopped. Its own message says why.")
            if (left := deadline - time.monotonic()) <= 0:
                return False
            self._executor.spin_once(timeout_sec=min(left, 0.05))
        return True

    def connect(self, *, with_depth: bool, qos: Any = 5) -> None:
        """Start the camera, or restart it, and wait until the node has subscribed."""
        for publisher in filter(None, self.publishers):
            self.node.destroy_publisher(publisher)
        self.publishers = [
            self.node.create_publisher(kind, topic, qos)
            if with_depth or "depth" not in topic
            else None
            for topic, kind in TOPICS
        ]
        active = list(filter(None, self.publishers))
        if not self.wait(lambda: all(x.get_subscription_count() for x in active), _START_SEC):
            raise GazeError(
                "The node never subscribed. Check that DDS may use the loopback network."
            )
        self.wait(lambda: False, 0.5)  # The node's side of each match may come later than ours.

    def publish(self, messages: list[Any]) -> None:
        """Send the result of `to_camera_messages`."""
        for publisher, message in zip(self.publishers, messages, strict=True):
            if publisher is not None and message is not None:
                publisher.publish(message)

    def ask(self, frame: Frame) -> Result:
        """Send a frame and wait for the node's answer to it."""
        messages = to_camera_messages(frame)
        stamp = messages[0].header.stamp
        for _ in range(3):
            self.heard.clear()
            self.publish(messages)
            if self.wait(
                lambda: self.heard and self.heard[-1][1].header.stamp == stamp, _ANSWER_SEC
            ):
                return from_message(self.heard[-1][1])
        raise GazeError("The node did not answer. Its own message says why.")

    def play(self, frames: Iterable[Frame], *, rate_hz: float) -> dict[int, float]:
        """Send frames at a steady rate, waiting for no answer. Return when each stamp was sent."""
        packed: dict[int, list[Any]] = {}
        queue = list(frames)
        for frame in queue:  # Ahead of time, and once a picture, to leave the cores to the node.
            if id(frame.color) not in packed:
                packed[id(frame.color)] = to_camera_messages(frame)
        start, sent = time.monotonic(), {}
        for index, frame in enumerate(queue):
            messages = packed[id(frame.color)]
            messages[0].header.stamp = Time(nanoseconds=frame.stamp_ns).to_msg()
            self.wait(lambda: False, start + index / rate_hz - time.monotonic())
            sent[frame.stamp_ns] = time.monotonic()
            self.publish(messages)
        return sent


@contextmanager
def running_node(
    settings: Settings, log: IO[bytes] | None = None, arguments: Sequence[str] = ()
) -> Iterator[Player]:
    """Start the node on a ROS domain of its own, which does not reach beyond this machine."""
    humble = os.environ.get("ROS_DISTRO") == "humble"
    os.environ.update(
        {"ROS_LOCALHOST_ONLY": "1"} if humble else {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}
    )
    os.environ["FASTRTPS_DEFAULT_PROFILES_FILE"] = str(Path(__file__).with_name("fastdds.xml"))
    for name in ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER"):
        os.environ.pop(name, None)
    domain = random.choice([x for x in range(20, 100) if str(x) != os.environ.get("ROS_DOMAIN_ID")])

    with ExitStack() as stack:
        parameters = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "gaze.yaml"
        parameters.write_text(yaml.safe_dump({"gaze": {"ros__parameters": vars(settings)}}))
        command = [sys.executable, "-m", "gaze_perception.ros.node"]
        process = subprocess.Popen(
            [*command, "--ros-args", "--params-file", str(parameters), *arguments],
            env=os.environ | {"ROS_DOMAIN_ID": str(domain)},
            stderr=log,
        )
        stack.callback(process.wait)
        stack.callback(process.terminate)

        context = rclpy.Context()
        context.init(domain_id=domain)
        stack.callback(context.try_shutdown)
        node = rclpy.create_node("gaze_player", context=context)
        stack.callback(node.destroy_node)
        executor = SingleThreadedExecutor(context=context)
        executor.add_node(node)
        yield Player(node, executor, process)


def for_player(settings: Settings, *, with_depth: bool) -> Settings:
    """Return settings for a node that listens to the player, not to the topics of a bag."""
    use_depth = settings.use_depth and with_depth
    topics: dict[str, Any] = {name: "" for name in vars(settings) if name.endswith("_topic")}
    return replace(settings, camera="auto", use_depth=use_depth, **topics)

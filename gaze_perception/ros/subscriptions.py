"""Finds the camera, subscribes with its publishers' QoS, and pairs what comes."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rosbags.image import image_to_cvimage
from sensor_msgs import msg

from gaze_perception.errors import GazeError
from gaze_perception.settings import Settings
from gaze_perception.sources import topics
from gaze_perception.sources.messages import FrameBuilder
from gaze_perception.sources.pairing import Pair, Pairer

try:
    from cv_bridge import CvBridge
    from message_filters import Subscriber

    _unpack = CvBridge().imgmsg_to_cv2  # Passthrough: its colour conversion crashes on NumPy 2.
    IMAGE_LIBRARIES = "message_filters and cv_bridge"
except ImportError:  # Neither has a sound build on PyPI.
    Subscriber, _unpack = None, image_to_cvimage
    IMAGE_LIBRARIES = "plain subscriptions and rosbags"

_log = logging.getLogger(__name__)
_LOOK_EVERY_SEC = 0.25
_PATIENCE_SEC = 3.0


@dataclass
class _Input:
    """One of the camera's three topics."""

    name: str
    receive: Callable[[Any], None]
    subscription: Any = None
    topic: str = ""
    qos: Any = None
    heard_sec: float = field(default_factory=time.monotonic)
    complaint: str = ""


class CameraSubscriptions:
    """Keeps watching the graph, so the camera may start late, or restart with another QoS."""

    def __init__(self, node: Any, settings: Settings, deliver: Callable[[Pair], None]) -> None:
        self.builder = FrameBuilder(_unpack)
        self._node, self._settings, self._deliver = node, settings, deliver
        self._pairer = Pairer(settings.sync_tolerance_sec, expect_depth=False)
        self._color = _Input("colour", lambda x: self._pass_on(self._pairer.add_color(x)))
        self._depth = _Input("depth", lambda x: self._pass_on(self._pairer.add_depth(x)))
        self._info = _Input("intrinsics", lambda x: setattr(self.builder, "camera_info", x))
        node.create_timer(
            _LOOK_EVERY_SEC, self._look, clock=Clock(clock_type=ClockType.STEADY_TIME)
        )

    def _pass_on(self, pairs: list[Pair]) -> None:
        if pairs:
            self._deliver(pairs[-1])

    def _look(self) -> None:
        node, settings = self._node, self._settings
        types = {
            topic: kinds[0]
            for topic, kinds in node.get_topic_names_and_types()
            if kinds[0].startswith("sensor_msgs") and node.count_publishers(topic)
        }
        # A second camera does not unseat the first while that has a publisher.
        first = self._color.topic if self._color.topic in types else settings.color_topic
        self._follow(self._color, types, topics.find_color, first)
        if time.monotonic() - self._color.heard_sec > _LOOK_EVERY_SEC:
            self._pass_on(self._pairer.flush())  # No later image will end the wait for depth.
        if (color := self._color.topic) not in types:
            return
        find_info = partial(topics.find_camera_info, color=color)
        self._follow(self._info, types, find_info, settings.camera_info_topic)
        if settings.use_depth:
            find_depth = partial(topics.find_depth, color=color)
            self._follow(self._depth, types, find_depth, settings.depth_topic)
        self._pairer.expect_depth = self._depth.topic in types

        self._complain(self._color, f"No images come on {color}. Check the camera's driver.")
        if self._info.topic in types and self.builder.camera_info is None:
            self._complain(self._info, f"Nothing comes on {self._info.topic}. Check the driver.")

    def _follow(
        self, source: _Input, types: dict[str, str], find: Callable[..., str], wanted: str
    ) -> None:
        if wanted and not wanted.startswith("/"):
            wanted = f"{self._node.get_namespace().rstrip('/')}/{wanted}"
        try:
            topic = find(types, wanted)
        except GazeError as error:
            if source.topic not in types:
                self._complain(source, str(error))
                return
            topic = source.topic

        offers = [x.qos_profile for x in self._node.get_publishers_info_by_topic(topic)]
        reliable = all(x.reliability == ReliabilityPolicy.RELIABLE for x in offers)
        latched = all(x.durability == DurabilityPolicy.TRANSIENT_LOCAL for x in offers)
        qos = QoSProfile(
            depth=5,
            reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
            durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
        )
        if offers and (topic, qos) != (source.topic, source.qos):
            self._subscribe(source, topic, getattr(msg, types[topic].rpartition("/")[2]), qos)

    def _subscribe(self, source: _Input, topic: str, kind: Any, qos: Any) -> None:
        def receive(message: Any) -> None:
            source.heard_sec, source.complaint = time.monotonic(), ""
            source.receive(message)

        if source is self._color and topic != source.topic:  # Another camera, other intrinsics.
            self.builder.camera_info, self._info.topic = None, ""
        if source.subscription is not None:
            self._node.destroy_subscription(source.subscription)
        if Subscriber is None:
            source.subscription = self._node.create_subscription(kind, topic, receive, qos)
        else:
            subscriber = Subscriber(self._node, kind, topic, qos_profile=qos)
            subscriber.registerCallback(receive)
            source.subscription = subscriber.sub
        source.topic, source.qos, source.heard_sec = topic, qos, time.monotonic()
        _log.info("Taking %s from %s (%s).", source.name, topic, qos.reliability.name.lower())

    def _complain(self, source: _Input, complaint: str) -> None:
        """Warn once, after discovery has had its time."""
        if complaint != source.complaint and time.monotonic() - source.heard_sec > _PATIENCE_SEC:
            source.complaint = complaint
            _log.warning("%s%s", "" if source is self._color else "Results are 2D. ", complaint)

"""Takes a camera's messages as they come, from a bag or live, and says when a frame is whole."""

from typing import Any

from rosbags.image import image_to_cvimage

from gaze_perception.notices import Notices
from gaze_perception.room import Room
from gaze_perception.settings import Settings
from gaze_perception.sources.builder import FrameBuilder
from gaze_perception.sources.messages import Unpack
from gaze_perception.sources.pairing import Pair, Pairer
from gaze_perception.sources.topics import Role, is_rectified


class Feed:
    """`builder` turns the pairs into frames, so that a pair that is skipped costs nothing."""

    def __init__(
        self, settings: Settings, room: Room, max_wait_sec: float, unpack: Unpack = image_to_cvimage
    ) -> None:
        self.notices = Notices()
        self.builder = FrameBuilder(room, self.notices, unpack)
        self.pairer = Pairer(settings.sync_tolerance_sec, max_wait_sec, self.notices, self._pending)
        self._max_wait_ns = max_wait_sec * 1e9
        self._first_color_ns: int | None = None
        self._starting = True

    def expect(self, role: Role, topic: str) -> None:
        """Note which topic has a role from now on. An empty one means that none has."""
        if role == "depth":
            self.pairer.expect_depth = bool(topic)
        if topic and role in self.builder.rectified:
            self.builder.rectified[role] = is_rectified(topic)

    def take(self, role: Role, message: Any, arrived_ns: int) -> list[Pair]:
        """Return the pairs that a message settles. `arrived_ns` may be on any one clock."""
        if role == "color":
            if self._first_color_ns is None:
                self._first_color_ns = arrived_ns
            self._starting &= arrived_ns - self._first_color_ns < self._max_wait_ns
            return self.pairer.add_color(message, arrived_ns)
        if role == "depth":
            return self.pairer.add_depth(message, arrived_ns)
        if role == "objects":
            self.builder.detections.append(message)
        elif role in ("tf", "tf_static"):
            self.builder.add_transforms(message, static=role == "tf_static")
        else:
            setattr(self.builder, role, message)
        return self.pairer.settled()

    def _pending(self, color: Any) -> bool:
        """Tell whether TF for this image is on its way, or the first of anything may still be."""
        return self._starting or any(
            0 < lag_ns < self._max_wait_ns for lag_ns in self.builder.transform_lags_ns(color)
        )

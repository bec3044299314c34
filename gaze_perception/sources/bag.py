"""Reads ROS 2 and ROS 1 bags, with no ROS installed."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

from gaze_perception.errors import GazeError
from gaze_perception.frame import Frame
from gaze_perception.settings import Settings
from gaze_perception.sources.messages import FrameBuilder
from gaze_perception.sources.pairing import Pair, Pairer
from gaze_perception.sources.recording import Recording
from gaze_perception.sources.topics import absolute, find_camera_info, find_color, find_depth

_log = logging.getLogger(__name__)


@contextmanager
def _reading(path: Path) -> Iterator[AnyReader]:
    try:
        # Bags from Humble and before hold no message definitions.
        with AnyReader([path], default_typestore=get_typestore(Stores.ROS2_JAZZY)) as reader:
            yield reader
    except GazeError:
        raise
    except Exception as error:  # Damage surfaces from SQLite, zstd, struct and more.
        raise GazeError(
            f"Cannot read the bag {path}: {error}. If its recording was cut off, "
            "try ros2 bag reindex."
        ) from error


def _messages(reader: AnyReader, *topics: str | None) -> Iterator[tuple[str, Any]]:
    if connections := [x for x in reader.connections if absolute(x.topic) in topics]:
        for connection, _, data in reader.messages(connections):
            yield absolute(connection.topic), reader.deserialize(data, connection.msgtype)


def open_bag(path: Path, settings: Settings) -> Recording:
    """Find the camera in a bag. Without depth or intrinsics the results are 2D."""
    with _reading(path) as reader:
        used = [connection for connection in reader.connections if connection.msgcount]
        types = {absolute(x.topic): x.msgtype for x in used}
        color, depth, info = find_color(types, settings.color_topic), None, None
        try:
            info = find_camera_info(types, settings.camera_info_topic, color)
        except GazeError as error:
            if settings.camera_info_topic:
                raise
            _log.warning("Results are 2D. %s", error)
        try:
            depth = find_depth(types, settings.depth_topic, color) if settings.use_depth else None
        except GazeError as error:
            if settings.depth_topic:
                raise
            _log.warning("Results are 2D. %s", error)

        builder = FrameBuilder()
        # Read ahead, since the first images may have been recorded before the first CameraInfo.
        builder.camera_info = next((message for _, message in _messages(reader, info)), None)
        count = sum(x.msgcount for x in used if absolute(x.topic) == color)
        fps = (count - 1) / reader.duration * 1e9 if count > 1 else 30.0

    def pairs() -> Iterator[Pair]:
        pairer = Pairer(settings.sync_tolerance_sec, expect_depth=bool(depth), max_wait_sec=1)
        with _reading(path) as reader:
            for topic, message in _messages(reader, color, depth, info):
                if topic == info:
                    builder.camera_info = message
                else:
                    yield from (pairer.add_color if topic == color else pairer.add_depth)(message)
        yield from pairer.flush()

    return Recording(_frames(pairs(), builder), count, min(fps, 240.0), depth is not None)


def _frames(pairs: Iterator[Pair], builder: FrameBuilder) -> Iterator[tuple[int, Frame]]:
    """Skip unusable images, unless there are no others."""
    first_error, dropped, index = None, 0, -1
    for index, pair in enumerate(pairs):
        try:
            yield index, builder.build(*pair)
        except GazeError as error:
            first_error, dropped = first_error or f"frame {index}: {error}", dropped + 1
    if dropped > index >= 0:
        raise GazeError(f"No colour image in the bag is usable. At {first_error}")
    if dropped:
        _log.warning("Skipped %d unusable frame(s). The first was %s", dropped, first_error)

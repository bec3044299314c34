"""Reads video files."""

import logging
from collections.abc import Iterator
from pathlib import Path

import cv2

from gaze_perception.errors import GazeError
from gaze_perception.frame import Frame
from gaze_perception.sources.recording import Recording

_log = logging.getLogger(__name__)


def open_video(path: Path) -> Recording:
    """Read a video, with the stamps that it holds."""
    capture = cv2.VideoCapture(str(path.resolve()), cv2.CAP_FFMPEG)
    if not capture.grab():
        raise GazeError(
            f"{path} is damaged, or is no photo, video or bag. "
            "Use a JPEG or PNG, a video such as MP4, or a bag."
        )
    count = max(int(capture.get(cv2.CAP_PROP_FRAME_COUNT)), 0)
    fps = capture.get(cv2.CAP_PROP_FPS) or 30.0

    def frames() -> Iterator[tuple[int, Frame]]:
        index, stamp_ns = 0, -1
        found, picture = capture.retrieve()
        while found:
            held_ns = round(capture.get(cv2.CAP_PROP_POS_MSEC) * 1e6)
            stamp_ns = held_ns if held_ns > stamp_ns else stamp_ns + round(1e9 / fps)
            yield index, Frame(cv2.cvtColor(picture, cv2.COLOR_BGR2RGB), stamp_ns=stamp_ns)
            index += 1
            found, picture = capture.read()
        if index < 0.9 * count - 2:  # Some formats only estimate their count.
            _log.warning("%s ends after %d of %d frames. It may be cut off.", path, index, count)

    return Recording(frames(), count, fps)

"""Saves annotated frames as one picture, a video, or a folder of pictures."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2

from gaze_perception.arrays import Array
from gaze_perception.errors import GazeError
from gaze_perception.sources.images import PHOTO_SUFFIXES
from gaze_perception.sources.recording import Recording

_CODECS = {".mp4": "mp4v", ".mkv": "mp4v", ".mov": "mp4v", ".avi": "MJPG"}


def check_picture_name(path: Path) -> None:
    """Refuse a name that `save_picture` has no format for."""
    if path.suffix.lower() not in PHOTO_SUFFIXES:
        raise GazeError(f"{path} is no picture's name. End it with .jpg or .png.")


def save_picture(path: Path, color: Array) -> None:
    """Write an RGB picture in the format that the name's ending asks for."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix, cv2.cvtColor(color, cv2.COLOR_RGB2BGR))[1].tobytes())


@contextmanager
def rendering(path: Path, recording: Recording) -> Iterator[Callable[[str | int, Array], None]]:
    """Yield a function that saves the picture of one source."""
    suffix, video = path.suffix.lower(), cv2.VideoWriter()
    size: tuple[int, ...] = ()
    if suffix in PHOTO_SUFFIXES and recording.count != 1:
        raise GazeError(
            f"{path} names one picture, but the input has more. Render to a folder or an .mp4 file."
        )

    def save(source: str | int, color: Array) -> None:
        nonlocal size
        if suffix in PHOTO_SUFFIXES:
            save_picture(path, color)
        elif suffix not in _CODECS:
            save_picture(path / (f"{source:06d}.jpg" if isinstance(source, int) else source), color)
        else:
            if not size:
                size = color.shape[1::-1]
                path.parent.mkdir(parents=True, exist_ok=True)
                codec = cv2.VideoWriter.fourcc(*_CODECS[suffix])
                if not video.open(str(path), codec, recording.fps or 1.0, size):
                    raise GazeError(f"Cannot write the video {path}. Render to a folder instead.")
            video.write(cv2.cvtColor(cv2.resize(color, size), cv2.COLOR_RGB2BGR))

    try:
        yield save
    finally:
        video.release()

"""What every offline input has in common."""

from collections.abc import Iterable
from dataclasses import dataclass

from gaze_perception.frame import Frame


@dataclass(frozen=True)
class Recording:
    """Frames, each with its file's name or, in a video or bag, its index. Read it once."""

    frames: Iterable[tuple[str | int, Frame]]
    count: int  # for a video, as its header says
    fps: float | None  # None for unrelated photos
    has_depth: bool = False

"""Reads photos with gaze labels, in the format that docs/training.md describes."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from gaze_perception.arrays import Array, floats
from gaze_perception.errors import GazeError
from gaze_perception.sources.images import read_color
from gaze_perception.sources.tables import Row, read_table

_BOX = ("head_x0", "head_y0", "head_x1", "head_y1")
_COLUMNS = ("image", "split", *_BOX, "target", "gaze_x", "gaze_y", "depth")
SPLITS = ("train", "val")
TARGETS = ("scene", "face", "camera", "outside", "unknown")
SCENE, FACE, CAMERA, OUTSIDE, UNKNOWN = range(len(TARGETS))
DEPTHS = ("nearer", "level", "farther", "")


@dataclass(frozen=True)
class Photo:
    """One picture and its labelled heads. Coordinates are normalised."""

    name: str
    split: str
    path: Path
    boxes: Array  # (heads, 4)
    points: Array  # (heads, 2), NaN where there is none
    targets: Array  # indices into TARGETS
    depths: Array  # indices into DEPTHS

    def read(self) -> Array:
        """Return the picture as RGB."""
        if self.path.suffix != ".avi":
            return read_color(self.path)
        capture = cv2.VideoCapture(str(self.path))
        for _ in range(int(Path(self.name).stem.rpartition("_f")[2])):
            capture.grab()  # Seeking is not exact in these files.
        found, picture = capture.read()
        if not found:
            raise GazeError(f"{self.path} lacks the frame {self.name}. Get the video again.")
        return cv2.cvtColor(picture, cv2.COLOR_BGR2RGB)


def _choice(row: Row, column: str, choices: Sequence[str]) -> int:
    value = row.cells[column].lower()
    if value not in choices:
        raise GazeError(f"{row.place}: {column} is {value!r}. Make it one of {tuple(choices)}.")
    return choices.index(value)


def _point(row: Row) -> list[float]:
    if _choice(row, "target", TARGETS) > FACE and not row.cells["gaze_x"]:
        return [np.nan, np.nan]
    return [row.number("gaze_x"), row.number("gaze_y")]


def read_labelled_photos(folder: Path, labels: Path, splits: Sequence[str] = SPLITS) -> list[Photo]:
    """Pair labels with their pictures, found anywhere below `folder`."""
    rows_of = defaultdict(list)
    for row in read_table(labels, _COLUMNS):
        if SPLITS[_choice(row, "split", SPLITS)] in splits:
            rows_of[row.cells["image"]].append(row)
    files = {path.name: path for path in folder.rglob("*")}
    photos = []
    for name, rows in rows_of.items():
        path = files.get(name) or files.get(name.rpartition("_f")[0] + ".avi")
        if path is None:
            raise GazeError(
                f"{folder} lacks {name}, which {labels.name} labels. "
                "Name the folder of the whole data set (see docs/training.md)."
            )
        photos.append(
            Photo(
                name=name,
                split=rows[0].cells["split"].lower(),
                path=path,
                boxes=floats([[row.number(side) for side in _BOX] for row in rows]),
                points=floats([_point(row) for row in rows]),
                targets=np.array([_choice(row, "target", TARGETS) for row in rows]),
                depths=np.array([_choice(row, "depth", DEPTHS) for row in rows]),
            )
        )
    return photos

"""Labelled pictures to evaluate on: GazeFollow's test set, or the val split of our labels."""

import csv
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from gaze_perception.arrays import Array
from gaze_perception.errors import GazeError
from gaze_perception.files import read_text
from gaze_perception.geometry.boxes import centers
from gaze_perception.sources.images import read_color
from gaze_perception.sources.labels import FACE, read_labelled_photos

GAZEFOLLOW_FILE = "test_annotations_release.txt"


@dataclass(frozen=True)
class Person:
    """A head, and the normalised points that it was marked as looking at."""

    head_box: Array
    box_in_pixels: bool
    eye: Array
    points: Array


@dataclass(frozen=True)
class Example:
    """A picture and the people in it who look at something that it shows."""

    read: Callable[[], Array]
    people: list[Person]


def load_examples(folder: Path, truth: Path | None) -> list[Example]:
    """Read GazeFollow's annotations, or a labels file as `gaze train` takes it."""
    if not folder.is_dir():
        raise GazeError(f"{folder} is not a folder. Name the folder that holds the pictures.")
    if truth is None and not (folder / GAZEFOLLOW_FILE).is_file():
        raise GazeError(f"{folder} has no {GAZEFOLLOW_FILE}. Name the labels with --truth.")
    truth = truth or folder / GAZEFOLLOW_FILE
    examples = (_own_labels if truth.suffix.lower() == ".csv" else _gazefollow)(folder, truth)
    if not examples:
        raise GazeError(f"{truth} has nobody to evaluate. It needs val rows with a point in view.")
    return examples


def _gazefollow(folder: Path, truth: Path) -> list[Example]:
    marks: dict[str, dict[tuple[float, ...], list[Array]]] = defaultdict(lambda: defaultdict(list))
    for line, cells in enumerate(csv.reader(read_text(truth).splitlines()), 1):
        if not any(cell.strip() for cell in cells):
            continue
        try:
            numbers = np.array(cells[6:14], float).reshape(8)  # eye, point, head box
        except ValueError as error:
            raise GazeError(
                f"{truth}, line {line} is not a row of GazeFollow's test annotations. "
                "Use the file as it is distributed."
            ) from error
        if not (folder / cells[0].strip()).is_file():
            raise GazeError(f"{folder} lacks {cells[0]}. Name the folder that holds test2/.")
        marks[cells[0].strip()][tuple(numbers[:2])].append(numbers)
    return [
        Example(
            partial(read_color, folder / name),
            [Person(x[0][4:], True, x[0][:2], np.array(x)[:, 2:4]) for x in people.values()],
        )
        for name, people in marks.items()
    ]


def _own_labels(folder: Path, truth: Path) -> list[Example]:
    return [
        Example(
            photo.read,
            [
                Person(box, False, centers(box), point[None])
                for box, point, target in zip(photo.boxes, photo.points, photo.targets, strict=True)
                if target <= FACE
            ],
        )
        for photo in read_labelled_photos(folder, truth, splits=("val",))
        if (photo.targets <= FACE).any()
    ]

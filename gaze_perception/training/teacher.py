"""Writes MediaPipe's head and eye direction for each labelled head.

MediaPipe 0.10.21 pins NumPy 1, so run this in an environment of its own (docs/training.md):

    python -m gaze_perception.training.teacher PICTURES LABELS.csv
"""

import csv
import sys
from pathlib import Path
from typing import Any

import numpy as np
from mediapipe.python.solutions.face_mesh import FaceMesh

from gaze_perception.arrays import Array
from gaze_perception.files import replacing
from gaze_perception.preprocess import head_crop
from gaze_perception.sources.labels import read_labelled_photos
from gaze_perception.sources.photos import TEACHER_COLUMNS
from gaze_perception.sources.tables import read_table

_CROP_PX = 192
_MIN_HEAD_PX = 24
# Indices into the face mesh. Left and right are the picture's, for an upright face.
_LEFT_CHEEK, _RIGHT_CHEEK, _BROW, _CHIN = 234, 454, 10, 152
_EYES = ((33, 133, 468), (362, 263, 473))  # two corners and the iris


def read_face(mesh: Any, crop: Array) -> list[float]:
    """Return the face's normal, the irises' offset in eye widths and the eyes, or nothing."""
    faces = mesh.process(np.ascontiguousarray(crop)).multi_face_landmarks
    if not faces:
        return []
    marks = np.array([(x.x, x.y, x.z) for x in faces[0].landmark])
    if np.abs(marks[:, :2].mean(0) - 0.5).max() > 0.25:  # A neighbour's face.
        return []
    normal = np.cross(marks[_CHIN] - marks[_BROW], marks[_RIGHT_CHEEK] - marks[_LEFT_CHEEK])
    left, right, iris = marks[np.transpose(_EYES), :2]
    offset = (iris - (left + right) / 2).sum(0) / np.linalg.norm(right - left, axis=1).sum()
    return [*normal / np.linalg.norm(normal), *offset, *((left + right) / 2).ravel()]


def teach(folder: Path, labels: Path) -> None:
    """Add the teacher's columns to a labels file."""
    mesh = FaceMesh(static_image_mode=True, refine_landmarks=True)
    answers = {}
    for photo in read_labelled_photos(folder, labels):
        color = photo.read()
        answers[photo.name] = iter(
            [
                read_face(mesh, head_crop(color, box, _CROP_PX))
                if (box[2:] - box[:2]).max() >= _MIN_HEAD_PX
                else []
                for box in photo.boxes * np.tile(color.shape[1::-1], 2)
            ]
        )
    rows = [row.cells for row in read_table(labels, ["image"])]
    for cells in rows:
        values = [f"{x:.3f}" for x in next(answers.get(cells["image"], iter([[]])))]
        cells.update(zip(TEACHER_COLUMNS, values or [""] * len(TEACHER_COLUMNS), strict=True))
    with replacing(labels) as draft, draft.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, rows[0], lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


if __name__ == "__main__":
    teach(*map(Path, sys.argv[1:]))

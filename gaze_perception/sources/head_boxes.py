"""Reads the head boxes that a user gives."""

from pathlib import Path

from gaze_perception.sources.tables import read_table

_SIDES = ("x0", "y0", "x1", "y1")


def read_head_boxes(path: Path) -> dict[str, list[list[float]]]:
    """Return the boxes of each `source` in a heads.csv, in the file's order."""
    boxes: dict[str, list[list[float]]] = {}
    for row in read_table(path, ("source", *_SIDES)):
        boxes.setdefault(row.cells["source"], []).append([row.number(side) for side in _SIDES])
    return boxes

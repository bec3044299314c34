"""Keeps an object's id from one scene pass to the next."""

from dataclasses import replace
from itertools import count

import numpy as np

from gaze_perception.geometry.boxes import ious, match
from gaze_perception.result import SceneObject
from gaze_perception.stages.scene import Scene

_MEMORY_NS = 2_000_000_000


class ObjectIds:
    """Matches objects by label and overlap."""

    def __init__(self) -> None:
        self._ids = count()
        self._last_ns = 0
        self._known: dict[int, tuple[SceneObject, int]] = {}

    def assign(self, scene: Scene, stamp_ns: int) -> Scene:
        """Return the scene with lasting ids."""
        # What the last pass saw is remembered however long ago that was.
        self._known = {
            key: (thing, seen_ns)
            for key, (thing, seen_ns) in self._known.items()
            if seen_ns == self._last_ns or 0 <= stamp_ns - seen_ns <= _MEMORY_NS
        }
        self._last_ns = stamp_ns
        old, new = [thing for thing, _ in self._known.values()], list(scene.objects.values())
        boxes = (np.array([x.box_px for x in things]).reshape(-1, 4) for things in (new, old))
        scores = ious(*boxes)
        scores *= np.array([[a.label == b.label for b in old] for a in new]).reshape(scores.shape)
        objects = {
            row: replace(thing, id=old[index].id if index >= 0 else next(self._ids))
            for (row, thing), index in zip(
                scene.objects.items(), match(scores, minimum=0.2), strict=True
            )
        }
        self._known |= {thing.id: (thing, stamp_ns) for thing in objects.values()}
        return replace(scene, objects=objects)

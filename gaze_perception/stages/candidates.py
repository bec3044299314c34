"""Decides which thing in the picture a heatmap points at."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gaze_perception.arrays import Array
from gaze_perception.frame import Frame
from gaze_perception.geometry.boxes import areas, overlaps, sizes
from gaze_perception.geometry.depth import object_depth
from gaze_perception.geometry.heatmaps import box_shares, cell_points, geometric_median
from gaze_perception.geometry.poses import unit
from gaze_perception.preprocess import HEATMAP_SIDE
from gaze_perception.result import NO_ID, Candidate, TargetKind
from gaze_perception.settings import Settings
from gaze_perception.stages.heads import Head
from gaze_perception.stages.places import Place, box_in_picture
from gaze_perception.stages.scene import Scene

# Distances are shares of the picture.
BOX_MARGIN = 0.02  # A heatmap is blurred, and would mostly miss a small box.
NEARBY = 0.12
INCUMBENT = 1.5  # In a stream, a target must be this much likelier to replace the last one.
_SURFACE_PATCH = np.array([-0.015, -0.015, 0.015, 0.015])


def grown(boxes: Array) -> Array:
    """Return normalised boxes with the margin that a look at them may miss by."""
    return np.asarray(boxes + BOX_MARGIN * np.array([-1, -1, 1, 1]))


@dataclass(frozen=True)
class _Part:
    kind: TargetKind
    id: int
    label: str
    box: Array
    depth_m: float
    points_m: Array | None = None  # of a region, whose depth differs from point to point


@dataclass(frozen=True)
class Choice:
    """Where a person looks, given that it is in the picture."""

    target: Candidate
    ranking: tuple[Candidate, ...]
    point: Array  # normalised
    depth_m: float


class Things:
    """The objects, people and regions that a frame shows. A person is a head and a body."""

    def __init__(
        self,
        frame: Frame,
        scene: Scene,
        heads: Sequence[Head],
        regions: Sequence[Place],
        settings: Settings,
    ) -> None:
        self._frame = frame
        owners = {head.body: head.person_id for head in heads}
        scale = frame.box_scale
        self._parts = [
            _Part(TargetKind.PERSON, x.person_id, "person", x.box_px / scale, x.depth_m)
            for x in heads
        ]
        confidences = [1.0] * len(heads)
        for row, x in (*scene.objects.items(), *((None, x) for x in scene.others)):
            target = TargetKind.OBJECT, x.id
            if row is not None and row in owners:
                target = TargetKind.PERSON, owners[row]
            elif not (settings.allows(x.label) and areas(np.array(x.box_px))):
                continue
            self._parts.append(_Part(*target, x.label, x.box_px / scale, x.center[2]))
            confidences.append(x.confidence)  # What an unsure object holds may be bare surface.
        for place in regions:
            if (box_px := box_in_picture(place.points_m, frame.intrinsics)) is not None:
                self._parts.append(
                    _Part(place.kind, place.id, place.label, box_px / scale, 0, place.points_m)
                )
                confidences.append(1.0)
        self._boxes = np.array([part.box for part in self._parts])
        self._shares = box_shares(grown(self._boxes), HEATMAP_SIDE).reshape(len(self._parts), -1)
        self._shares *= np.array(confidences, np.float32)[:, None]

    def choose(self, head: Head, heatmap: Array) -> Choice:
        """Rank things by the heatmap's mass in their boxes. A person's own body is a surface."""
        mass, point = heatmap.ravel(), geometric_median(heatmap)
        masses = self._shares @ mass
        parts_of: dict[tuple[TargetKind, int, str], list[int]] = {}
        for index, part in enumerate(self._parts):
            if (part.kind, part.id) != (TargetKind.PERSON, head.person_id):
                parts_of.setdefault((part.kind, part.id, part.label), []).append(index)
        found = [Candidate(*key, float(masses[parts].sum())) for key, parts in parts_of.items()]
        ranking = tuple(sorted(found, key=lambda candidate: -candidate.probability))

        others = [index for parts in parts_of.values() for index in parts]
        nearby = mass * (np.hypot(*(cell_points(HEATMAP_SIDE) - point).T) < NEARBY)
        bare = float(nearby @ (1 - self._shares[others].sum(0)))

        def pull(kind: TargetKind, key: int, probability: float) -> float:
            return probability * (INCUMBENT if (kind, key) == head.last_target else 1)

        best = max(ranking, key=lambda x: pull(x.kind, x.id, x.probability), default=None)
        least = pull(TargetKind.SURFACE, NO_ID, max(bare, nearby.sum() / 4))
        if best and pull(best.kind, best.id, best.probability) >= least:
            parts = parts_of[best.kind, best.id, best.label]
            # The smallest part that holds the point, else the likeliest.
            spot = np.concatenate([point - 1e-4, point + 1e-4])[None]
            holding = [i for i in parts if overlaps(spot, self._boxes[i : i + 1]).any()]
            part = self._parts[holding[0] if holding else max(parts, key=lambda i: masses[i])]
            inset = np.minimum(sizes(part.box) / 4, BOX_MARGIN)
            point = point.clip(part.box[:2] + inset, part.box[2:] - inset)
            return Choice(best, ranking, point, self._depth_m(part, point))
        depth = self._frame.depth_m
        depth_m = 0.0 if depth is None else object_depth(depth, np.tile(point, 2) + _SURFACE_PATCH)
        surface = Candidate(TargetKind.SURFACE, NO_ID, "", float(nearby.sum()))
        return Choice(surface, ranking, point, depth_m)

    def _depth_m(self, part: _Part, point: Array) -> float:
        if part.points_m is None:
            return part.depth_m
        ray = self._frame.intrinsics.back_project(point * self._frame.box_scale[:2], 1)
        return max(float(part.points_m[(unit(part.points_m) @ ray).argmax(), 2]), 0)

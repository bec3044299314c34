"""Targets whose place is known in metres, so that they count also where the camera cannot see."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gaze_perception.arrays import Array
from gaze_perception.frame import Frame
from gaze_perception.geometry.boxes import areas
from gaze_perception.geometry.depth import sample_depth
from gaze_perception.geometry.poses import inverse, moved, pose_of, unit
from gaze_perception.result import NO_ID, SceneObject, Target, TargetKind

ROBOT: Target = TargetKind.ROBOT, NO_ID
_GRID = np.stack(np.meshgrid(*[np.linspace(-0.5, 0.5, 9)] * 3), -1).reshape(-1, 3)
# Before the direction is seen, all unnamed places out of view count as much as this many named.
_ELSEWHERE = 8.0
_AT_THE_LENS_M = 0.3  # A face around the camera would otherwise fill the picture.
_HIDDEN_M = 0.3  # behind what depth measures


class Ray(NamedTuple):
    """A gaze as the head alone shows it."""

    origin_m: Array
    direction: Array
    concentration: float


@dataclass(frozen=True)
class Place:
    """A box with a pose in the optical frame."""

    kind: TargetKind
    id: int
    label: str
    pose: Array
    size_m: Array

    @cached_property
    def points_m(self) -> Array:
        """Points throughout the box."""
        return moved(self.pose, _GRID * self.size_m)

    def nearest(self, points_m: Array) -> Array:
        """Return the point of the box that is nearest to each of (..., 3) points."""
        own = moved(inverse(self.pose), points_m)
        return moved(self.pose, own.clip(-self.size_m / 2, self.size_m / 2))

    def holds(self, point_m: Array) -> bool:
        """Tell whether a point is inside. Nobody looks at a place that they are in."""
        return bool(np.linalg.norm(self.nearest(point_m) - point_m) < 1e-6)

    def shown(self, frame: Frame) -> Array:
        """Tell which points are in the picture, and neither hidden nor right at the lens."""
        camera, depths_m = frame.intrinsics, self.points_m[:, 2]
        shown = camera.sees(self.points_m) & (depths_m > _AT_THE_LENS_M)
        if frame.depth_m is not None and shown.any():
            spots = camera.project(self.points_m[shown]) / frame.box_scale[:2]
            measured_m = sample_depth(frame.depth_m, spots)
            shown[shown] = (measured_m == 0) | (depths_m[shown] < measured_m + _HIDDEN_M)
        return np.asarray(shown)


@dataclass(frozen=True)
class Sighting:
    """How one gaze bears on the places out of view."""

    inside: float  # the probability of a target in the picture
    contact: float  # and of the camera
    camera_lead: float  # 1 unless the gaze passes nearer to a place than to the camera
    labels: dict[Target, str]
    probabilities: dict[Target, float]
    points_m: dict[Target, Array]


class Places:
    """The parts of regions, and the objects, that a frame does not show."""

    def __init__(
        self, regions: Sequence[Place], objects: Sequence[SceneObject], frame: Frame
    ) -> None:
        places = [
            *regions,
            *(
                Place(
                    TargetKind.OBJECT, x.id, x.label, pose_of(x.center, np.eye(3)), np.array(x.size)
                )
                for x in objects
                if x.has_depth and not areas(np.array(x.box_px))
            ),
        ]
        self._labels = {(x.kind, x.id): x.label for x in places}
        self._all = {(x.kind, x.id): x for x in places}
        unseen = {key: x.points_m[~x.shown(frame)] for key, x in self._all.items()}
        self._unseen = {key: points for key, points in unseen.items() if len(points)}

    def sight(self, ray: Ray, outside: float, contact: float) -> Sighting:
        """Share out the network's probabilities, which know of no place but the camera.

        Each place is one more hypothesis for a look out of the picture, so a gaze that fits one
        also makes a target in the picture less likely.
        """
        aims = {key: _aim(self._unseen.get(key, x.points_m), ray) for key, x in self._all.items()}
        odds = {key: aims[key][0] for key in self._unseen if not self._all[key].holds(ray.origin_m)}
        lead = 0.0  # The robot's face takes the camera's part.
        if ROBOT not in self._labels:
            lead = min(_aim(np.zeros((1, 3)), ray)[0] / max(odds.values()), 1) if odds else 1.0
        contact *= lead
        scale = (1 - contact) / (1 - contact + outside * sum(odds.values()) + 1e-12)
        return Sighting(
            (1 - outside) * scale if odds else 1 - outside,
            contact,
            lead,
            self._labels,
            {key: outside * value * scale for key, value in odds.items()},
            {key: point_m for key, (_, point_m) in aims.items()},
        )


def _aim(solid_m: Array, ray: Ray) -> tuple[float, Array]:
    """Return a solid's odds against an unnamed place, and its likeliest point.

    The odds compare a von Mises-Fisher density with the uniform one. The best point lets a large
    solid count at its edge, and the mean lets a small one win before a large one.
    """
    fits = np.exp(ray.concentration * (unit(solid_m - ray.origin_m) @ ray.direction - 1)) + 1e-30
    odds = ray.concentration * float(fits.max() + fits.mean()) / _ELSEWHERE
    return odds, fits @ solid_m / fits.sum()

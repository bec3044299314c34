"""What the robot itself looks at, for joint attention."""

import math

import numpy as np
from numpy.typing import ArrayLike

from gaze_perception.geometry.poses import unit
from gaze_perception.result import Result, Target, TargetKind
from gaze_perception.stages.view import View

_FOCUS_RAD = math.radians(8)
_ALONG_M = np.geomspace(0.1, 20, 100)[:, None]


def robot_targets(view: View, result: Result, gaze_frame: str) -> dict[Target, str]:
    """Return the label of each target with a place in metres that lies along the robot's gaze."""
    if not gaze_frame or gaze_frame not in view.poses:
        return {}
    pose = view.poses[gaze_frame]
    origin, forward = pose[:3, 3], pose[:3, 2 if "optical" in gaze_frame else 0]  # REP-103
    solids: list[tuple[TargetKind, int, str, ArrayLike, float]] = [
        *(
            (TargetKind.OBJECT, x.id, x.label, [x.center], min(x.size))
            for x in result.objects
            if x.has_depth
        ),
        *(
            (TargetKind.PERSON, x.person_id, "person", [x.origin], 0.2)
            for x in result.gazes
            if x.has_depth
        ),
        *(
            (x.kind, x.id, x.label, x.nearest(origin + _ALONG_M * forward), 0)
            for x in view.regions
            if x.kind == TargetKind.REGION
        ),
    ]
    targets = {}
    for kind, key, label, points, width_m in solids:
        ways = np.subtract(points, origin)
        aside = np.arccos((unit(ways) @ forward).clip(-1, 1))
        if (aside - np.arctan2(width_m / 2, np.linalg.norm(ways, axis=1))).min() < _FOCUS_RAD:
            targets[kind, key] = label
    return targets

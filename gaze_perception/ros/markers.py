"""Shows each person with depth in RViz: head, cone, ray, target and label. And the regions."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Point
from scipy.linalg import null_space
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from gaze_perception.arrays import Array
from gaze_perception.drawing.overlay import caption, person_color
from gaze_perception.result import Gaze, PlacedRegion, Result
from gaze_perception.ros.messages import header_of, set_rotation, set_xyz
from gaze_perception.sources.messages import stamp_ns

_CONE_SIDE_M = 0.3
_OPEN_RAY_M = 1.0
_TURNS = np.linspace(0, 2 * math.pi, 17)
_LIFETIME = Duration(sec=2)  # Clears the view when the node is killed.
_WITHOUT_DEPTH_NS = 500_000_000


class Markers:
    """Makes each frame's markers, and deletes those of the frame before that are gone."""

    def __init__(self, cone_angle_deg: float) -> None:
        self._half_angle_rad = math.radians(cone_angle_deg) / 2
        self._shown: dict[tuple[str, int], Any] = {}

    def update(self, result: Result) -> Any:
        """Return the MarkerArray."""
        header, up = header_of(result), np.array(result.up)
        markers = [x for gaze in result.gazes if gaze.has_depth for x in self._of(gaze, header, up)]
        for index, region in enumerate(result.regions):
            markers += _region_markers(region, index, header)
        # Depth may come less often than colour. Such a person's markers stay, lest they blink.
        waiting = {gaze.person_id for gaze in result.gazes if not gaze.has_depth}
        shown = {
            key: x
            for key, x in self._shown.items()
            if x.id in waiting and 0 <= result.stamp_ns - stamp_ns(x) < _WITHOUT_DEPTH_NS
        } | {(x.ns, x.id): x for x in markers}
        markers += [
            Marker(header=header, ns=name, id=person, action=Marker.DELETE)
            for name, person in sorted(self._shown.keys() - shown)
        ]
        self._shown = shown
        return MarkerArray(markers=markers)

    def clear(self) -> Any:
        """Return the MarkerArray that deletes all that is shown."""
        shown, self._shown = self._shown.values(), {}
        gone = [Marker(header=x.header, ns=x.ns, id=x.id, action=Marker.DELETE) for x in shown]
        return MarkerArray(markers=gone)

    def _of(self, gaze: Gaze, header: Any, up: Array) -> Iterator[Any]:
        def marker(
            name: str,
            shape: int,
            scale: Any,
            at: Any = (0, 0, 0),
            points: Any = (),
            alpha: float = 1,
        ) -> Any:
            made = Marker(header=header, ns=name, id=gaze.person_id, type=shape, lifetime=_LIFETIME)
            set_xyz(made.scale, scale)
            set_xyz(made.pose.position, at)
            made.points = [set_xyz(Point(), point) for point in points]
            made.color.r, made.color.g, made.color.b = (x / 255 for x in person_color(made.id))
            made.color.a = float(alpha)
            return made

        origin, direction = np.array(gaze.origin), np.array(gaze.direction)
        yield marker("head", Marker.SPHERE, [0.18] * 3, origin, alpha=0.8)

        across = np.column_stack([np.cos(_TURNS), np.sin(_TURNS)]) @ null_space(direction[None]).T
        ways = direction * math.cos(self._half_angle_rad) + across * math.sin(self._half_angle_rad)
        rim = origin + _CONE_SIDE_M * ways
        triangles = [x for i in range(len(rim) - 1) for x in (origin, rim[i], rim[i + 1])]
        yield marker("cone", Marker.TRIANGLE_LIST, [1] * 3, points=triangles, alpha=0.2)

        end = gaze.target_point if gaze.has_target_point else origin + _OPEN_RAY_M * direction
        yield marker("ray", Marker.ARROW, (0.012, 0.04, 0.06), points=(origin, end))
        if gaze.has_target_point:
            yield marker("target", Marker.SPHERE, [0.08] * 3, end)

        label = marker("label", Marker.TEXT_VIEW_FACING, (0, 0, 0.09), origin + 0.25 * up)
        label.text = caption(gaze)
        yield label


def _region_markers(region: PlacedRegion, index: int, header: Any) -> list[Any]:
    box = Marker(ns="region", type=Marker.CUBE, color=ColorRGBA(r=1.0, g=1.0, b=1.0, a=0.2))
    name = Marker(ns="region_label", type=Marker.TEXT_VIEW_FACING, text=region.name)
    name.color, name.scale.z = ColorRGBA(r=1.0, g=1.0, b=1.0, a=1.0), 0.07
    set_xyz(box.scale, region.size.clip(0.005))  # RViz refuses a side of zero.
    set_rotation(box.pose.orientation, region.pose)
    for marker in (box, name):
        marker.header, marker.id, marker.lifetime = header, index, _LIFETIME
        set_xyz(marker.pose.position, region.pose[:3, 3])
    return [box, name]

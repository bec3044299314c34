"""A tree of frames over time, as TF has it. tf2 cannot serve here, since bags need no ROS."""

import math
import threading
from bisect import bisect_left
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from gaze_perception.arrays import Array
from gaze_perception.geometry.poses import IDENTITY, inverse, pose_of

_MEMORY_NS = 10_000_000_000
_LATE_NS = 1_000_000_000  # A transform that is older than this means that time jumped back.
_MAX_SAMPLES = 10_000
_IDLE_TURNS = 5000


@dataclass
class _Link:
    """A frame's poses in its parent, each as x, y, z and a quaternion."""

    parent: str
    static: bool
    turn: int = 0  # how many transforms the tree had taken at this one's last
    stamps_ns: list[int] = field(default_factory=list)
    values: list[Array] = field(default_factory=list)

    def at(self, stamp_ns: int) -> Array | None:
        stamps, values = self.stamps_ns, self.values
        after = bisect_left(stamps, stamp_ns)
        if self.static or stamps[after : after + 1] == [stamp_ns]:
            return values[0 if self.static else after]
        if after == len(stamps):  # Only a frame at rest may be taken to stay where it is.
            at_rest = after > 1 and np.allclose(values[-2], values[-1], atol=1e-4)
            return values[-1] if at_rest and stamp_ns - stamps[-1] <= _LATE_NS else None
        if not after:
            return None
        first, second = values[after - 1], values[after].copy()
        share = (stamp_ns - stamps[after - 1]) / (stamps[after] - stamps[after - 1])
        cosine = float(first[3:] @ second[3:])
        second[3:] *= np.copysign(1, cosine)
        turns = np.arccos(min(abs(cosine), 1)) / np.pi
        shares = np.array([1 - share, share])
        ends = np.stack([first, second])
        return np.append(shares @ ends[:, :3], shares * np.sinc(shares * turns) @ ends[:, 3:])


class TransformTree:
    """One thread may add transforms while another looks them up."""

    def __init__(self) -> None:
        self._links: dict[str, _Link] = {}
        self._turn = 0
        self._lock = threading.Lock()

    def add(self, parent: str, child: str, xyz_xyzw: ArrayLike, stamp_ns: int | None) -> None:
        """Take the pose of `child` in `parent`. With no stamp it holds for all time."""
        value = np.array(xyz_xyzw, float)
        length = math.hypot(*value[3:])
        if not (abs(value).max() < 1e9 and 0.9 < length < 1.1 and parent != child):
            return
        value[3:] /= length
        static, now = stamp_ns is None, stamp_ns or 0
        with self._lock:
            link = self._links.get(child)
            if (
                link is None
                or (link.parent, link.static) != (parent, static)
                or now < link.stamps_ns[-1] - _LATE_NS
            ):
                if not static:
                    self._forget(now)
                link = self._links[child] = _Link(parent, static)
            link.turn = self._turn = self._turn + 1
            at = bisect_left(link.stamps_ns, now)
            slot = slice(at, at + (link.stamps_ns[at : at + 1] == [now]))
            link.stamps_ns[slot], link.values[slot] = [now], [value]
            old = max(bisect_left(link.stamps_ns, now - _MEMORY_NS) - 1, at - _MAX_SAMPLES, 0)
            del link.stamps_ns[:old], link.values[:old]

    def links(self, first: str, second: str) -> bool:
        """Tell whether any transforms join two frames, at whatever time."""
        with self._lock:
            return self._path(first, second) is not None

    def pose(self, frame: str, reference: str, stamp_ns: int) -> Array | None:
        """Return the pose of `frame` in `reference` at a stamp, if that is known."""
        with self._lock:
            if (path := self._path(frame, reference)) is None:
                return None
            sides = [[link.at(stamp_ns) for link in side] for side in path]
        poses = [IDENTITY, IDENTITY]
        for side, values in enumerate(sides):
            for value in values:
                if value is None:
                    return None
                poses[side] = pose_of(value[:3], value[3:]) @ poses[side]
        return np.asarray(inverse(poses[1]) @ poses[0])

    def lag_ns(self, first: str, second: str, stamp_ns: int) -> int:
        """Return how far the transforms between two frames end before a stamp, or 0."""
        with self._lock:
            links = [x for side in self._path(first, second) or () for x in side if not x.static]
            return max([0, *(stamp_ns - link.stamps_ns[-1] for link in links)])

    def _forget(self, now_ns: int) -> None:
        """Frames come and go, as those of faces do. Stamps alone cannot tell, as clocks differ."""
        self._links = {
            name: x
            for name, x in self._links.items()
            if x.static
            or abs(now_ns - x.stamps_ns[-1]) < _MEMORY_NS
            or self._turn - x.turn < _IDLE_TURNS
        }

    def _path(self, first: str, second: str) -> tuple[list[_Link], list[_Link]] | None:
        """Return the links from each frame up to the nearest one above both."""
        ours, theirs = self._lineage(first), self._lineage(second)
        top = next((name for name in ours if name in theirs), None)
        if top is None:
            return None
        up, down = ([self._links[x] for x in names[: names.index(top)]] for names in (ours, theirs))
        return up, down

    def _lineage(self, frame: str) -> list[str]:
        names = [frame]
        while (link := self._links.get(names[-1])) and link.parent not in names:
            names.append(link.parent)
        return names

"""Pairs colour with depth by stamp, for bags and live topics alike.

ROS's own synchroniser never gives colour without depth, and stays silent once time jumps back.
"""

from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

from gaze_perception.notices import Notices
from gaze_perception.sources.messages import stamp_ns

_PATIENCE_NS = 1_000_000_000
_QUEUE = 60
_JITTER_NS = 30_000_000  # by which one image may come later than its partner in any case


class Pair(NamedTuple):
    """Two messages of one moment."""

    color: Any
    depth: Any  # or None
    arrived_ns: int  # of the colour


class _Clock:
    """Relates one stream's stamps to the times at which its messages come."""

    def __init__(self) -> None:
        self._samples: deque[tuple[int, int]] = deque(maxlen=5 * _QUEUE)  # arrival and stamp

    @property
    def arrived_ns(self) -> int | None:
        return self._samples[-1][0] if self._samples else None

    @property
    def age_ns(self) -> int:
        """The least of the last second, since a busy machine only ever adds to it."""
        return min(arrived - stamp for arrived, stamp in self._samples)

    def add(self, arrived_ns: int, stamp: int) -> None:
        samples = self._samples
        while samples and (stamp < samples[-1][1] or arrived_ns - samples[0][0] > _PATIENCE_NS):
            samples.popleft()
        samples.append((arrived_ns, stamp))


class Pairer:
    """Gives out every colour message once, in order, with depth if there is any of its time."""

    def __init__(
        self,
        tolerance_sec: float,
        max_wait_sec: float,
        notices: Notices,
        pending: Callable[[Any], bool],
    ) -> None:
        """`pending` tells whether a colour message waits for something other than depth."""
        self.expect_depth = False
        self._max_wait_ns = round(max_wait_sec * 1e9)
        self._tolerance_ns = round(tolerance_sec * 1e9)
        self._notices, self._pending = notices, pending
        self._colors: deque[Pair] = deque()
        self._depths: deque[Any] = deque(maxlen=_QUEUE)
        self._color_clock, self._depth_clock = _Clock(), _Clock()
        self._last_color_ns: int | None = None
        self._unpaired_since_ns: int | None = None
        self._depth_came = False  # at the last complaint

    @property
    def offset_ns(self) -> int:
        """How far depth's stamps are ahead of those of colour that comes at the same time."""
        color, depth = self._color_clock, self._depth_clock
        return 0 if None in (color.arrived_ns, depth.arrived_ns) else color.age_ns - depth.age_ns

    def add_color(self, message: Any, arrived_ns: int) -> list[Pair]:
        """Take a colour message, and return the pairs that are now settled."""
        now, before = stamp_ns(message), []
        # Equal stamps count too, or a driver that sets none would fill the queue.
        if (last := self._last_color_ns) is not None and now <= last:
            before = self.flush()
            self._unpaired_since_ns = None
            if self._depths and stamp_ns(self._depths[-1]) > (now + last) // 2 > now:
                self._depths.clear()  # They are from before the jump.
        self._last_color_ns = now
        self._color_clock.add(arrived_ns, now)
        self._colors.append(Pair(message, None, arrived_ns))
        return before + self.settled()

    def add_depth(self, message: Any, arrived_ns: int) -> list[Pair]:
        """Take a depth message, and return the pairs that are now settled."""
        now, before, colors = stamp_ns(message), [], self._colors
        if self._depths and now < (last := stamp_ns(self._depths[-1])):
            while colors and stamp_ns(colors[0].color) > (now + last) // 2:  # From before the jump.
                before.append(self._pair(colors.popleft()))
            self._depths.clear()
        self._depth_clock.add(arrived_ns, now)
        self._depths.append(message)
        return before + self.settled()

    def settled(self) -> list[Pair]:
        """Return the pairs that wait for nothing more."""
        pairs = []
        while self._colors and not self._should_wait(self._colors[0].color):
            pairs.append(self._pair(self._colors.popleft()))
        return pairs

    def flush(self) -> list[Pair]:
        """Stop waiting."""
        return [self._pair(self._colors.popleft()) for _ in range(len(self._colors))]

    def complain(self) -> None:
        """Say why the last frames had no depth, if so."""
        if not self.expect_depth or self._unpaired_since_ns is None:
            return
        color_ns, depth_ns = self._color_clock.arrived_ns or 0, self._depth_clock.arrived_ns
        comes = depth_ns is not None and color_ns - depth_ns < _PATIENCE_NS
        if "pairing" in self._notices.current and comes == self._depth_came:
            return  # The offset differs a little each time.
        self._depth_came = comes
        cause = "No depth images come. Check the driver, or set use_depth to false."
        if comes:
            cause = (
                f"Depth's stamps are {self.offset_ns / 1e9:+.3f} s from those of the colour that "
                "comes with it, and none match. Turn on the driver's synchronisation. If depth is "
                "only slow on its way, raise sync_tolerance_sec."
            )
        self._notices.report("pairing", f"Results are 2D for now. {cause}")

    def _should_wait(self, color: Any) -> bool:
        now = stamp_ns(color)
        if (
            len(self._colors) > _QUEUE
            or stamp_ns(self._colors[-1].color) - now >= self._max_wait_ns
        ):
            return False
        # Half the tolerance, so that the previous depth image cannot win over one on its way.
        passed = bool(self._depths) and stamp_ns(self._depths[-1]) >= now - self._tolerance_ns // 2
        return (self.expect_depth and not passed and not self._has_given_up(now)) or self._pending(
            color
        )

    def _has_given_up(self, color_ns: int) -> bool:
        """Tell whether waiting has long been in vain, and no recent depth promises otherwise."""
        since = self._unpaired_since_ns
        recent = bool(self._depths) and color_ns - stamp_ns(self._depths[-1]) < self._max_wait_ns
        return since is not None and color_ns - since > _PATIENCE_NS and not recent

    def _allowed_gap_ns(self) -> int:
        """When the streams' clocks differ, a near stamp is that of another moment."""
        excess_ns = abs(self.offset_ns) - self._tolerance_ns
        if excess_ns > _PATIENCE_NS:
            return -1
        # Stamps that are all but equal show that one stream is merely late.
        return self._tolerance_ns // 4 if excess_ns > _JITTER_NS else self._tolerance_ns

    def _pair(self, pair: Pair) -> Pair:
        now = stamp_ns(pair.color)
        depth = min(reversed(self._depths), key=lambda x: abs(stamp_ns(x) - now), default=None)
        if depth is not None and abs(stamp_ns(depth) - now) <= self._allowed_gap_ns():
            self._unpaired_since_ns = None
            self._notices.report("pairing", "")
            while self._depths[0] is not depth:  # No later colour can want these.
                self._depths.popleft()
            return pair._replace(depth=depth)
        if not self.expect_depth:
            self._unpaired_since_ns = None
            self._notices.report("pairing", "")
            return pair
        if self._unpaired_since_ns is None:
            self._unpaired_since_ns = now
        if now - self._unpaired_since_ns > _PATIENCE_NS:
            self.complain()
        return pair

"""Pairs colour with depth by stamp, for bags and live topics alike.

ROS's own synchroniser never gives colour without depth, and stays silent once time jumps back.
"""

import logging
from collections import deque
from typing import Any

from gaze_perception.sources.messages import stamp_ns

Pair = tuple[Any, Any]  # colour, and depth or None
_log = logging.getLogger(__name__)
_WARN_AFTER_NS = 2_000_000_000
_QUEUE = 60


class Pairer:
    """Gives out every colour message once, in order, with depth if there is any of its time."""

    def __init__(
        self, tolerance_sec: float, *, expect_depth: bool, max_wait_sec: float = 0.2
    ) -> None:
        self._max_wait_ns = round(max_wait_sec * 1e9)
        self.expect_depth = expect_depth
        self._tolerance_ns = round(tolerance_sec * 1e9)
        self._colors: deque[Any] = deque()
        self._depths: deque[Any] = deque(maxlen=_QUEUE)
        self._last_color_ns: int | None = None
        self._unpaired_since_ns: int | None = None
        self._warned = False

    def add_color(self, message: Any) -> list[Pair]:
        """Take a colour message, and return the pairs that are now settled."""
        now, before = stamp_ns(message), []
        if self._last_color_ns is not None and now < self._last_color_ns:
            before = self.flush()
            self._unpaired_since_ns = None
            if self._depths and stamp_ns(self._depths[-1]) > now + self._max_wait_ns:
                self._depths.clear()
        self._last_color_ns = now
        self._colors.append(message)
        return before + self._settled()

    def add_depth(self, message: Any) -> list[Pair]:
        """Take a depth message, and return the pairs that are now settled."""
        if self._depths and stamp_ns(message) < stamp_ns(self._depths[-1]):
            self._depths.clear()
        self._depths.append(message)
        return self._settled()

    def flush(self) -> list[Pair]:
        """Stop waiting for depth."""
        return [self._pair(self._colors.popleft()) for _ in range(len(self._colors))]

    def _settled(self) -> list[Pair]:
        pairs = []
        while self._colors and not self._should_wait(stamp_ns(self._colors[0])):
            pairs.append(self._pair(self._colors.popleft()))
        return pairs

    def _should_wait(self, color_ns: int) -> bool:
        if not self.expect_depth or self._has_given_up(color_ns) or len(self._colors) > _QUEUE:
            return False
        # Half the tolerance, so that the previous depth image cannot win over one on its way.
        if self._depths and stamp_ns(self._depths[-1]) >= color_ns - self._tolerance_ns // 2:
            return False
        return stamp_ns(self._colors[-1]) - color_ns < self._max_wait_ns

    def _has_given_up(self, color_ns: int) -> bool:
        """Tell whether waiting has long been in vain, and no recent depth promises otherwise."""
        since = self._unpaired_since_ns
        recent = bool(self._depths) and color_ns - stamp_ns(self._depths[-1]) < self._max_wait_ns
        return since is not None and color_ns - since > _WARN_AFTER_NS and not recent

    def _pair(self, color: Any) -> Pair:
        now = stamp_ns(color)
        depth = min(reversed(self._depths), key=lambda x: abs(stamp_ns(x) - now), default=None)
        if depth is not None and abs(stamp_ns(depth) - now) <= self._tolerance_ns:
            self._unpaired_since_ns, self._warned = None, False
            return color, depth
        if self._unpaired_since_ns is None:
            self._unpaired_since_ns = now
        if (
            self.expect_depth
            and not self._warned
            and now - self._unpaired_since_ns > _WARN_AFTER_NS
        ):
            self._warned = True
            _log.warning("Results are 2D for now. %s", self._cause(self._last_color_ns or now))
        return color, None

    def _cause(self, color_ns: int) -> str:
        if not self._depths:
            return "No depth images come. Check the driver, or set use_depth to false."
        return (
            f"The newest depth stamp is {(stamp_ns(self._depths[-1]) - color_ns) / 1e9:+.3f} s "
            "from the newest colour stamp. Turn on the driver's synchronisation, and check that "
            "depth is not delayed on its way."
        )

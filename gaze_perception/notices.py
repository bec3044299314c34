"""Says what is wrong once, and keeps it for diagnostics until it is mended."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager

from gaze_perception.errors import GazeError

_log = logging.getLogger(__name__)
_QUIET_SEC = 60.0  # A problem that comes and goes is not said again within this time.
_MAX_REMEMBERED = 200


class Notices:
    """The present problems, by subject."""

    def __init__(self) -> None:
        self.current: dict[str, str] = {}
        self._said_sec: dict[str, float] = {}

    def report(self, subject: str, problem: str) -> None:
        """Set a subject's problem. An empty one clears it."""
        if not problem:
            self.current.pop(subject, None)
            return
        if self.current.get(subject) == problem:
            return
        self.current[subject], now = problem, time.monotonic()
        said = {text: sec for text, sec in self._said_sec.items() if now - sec < _QUIET_SEC}
        if problem not in said and len(said) < _MAX_REMEMBERED:
            self._said_sec = said | {problem: now}
            _log.warning("%s", problem)

    @contextmanager
    def watching(self, subject: str, consequence: str) -> Iterator[None]:
        """Turn a GazeError into the subject's problem, and clear that when there is none."""
        try:
            yield
        except GazeError as error:
            self.report(subject, f"{consequence} {error}")
        else:
            self.report(subject, "")

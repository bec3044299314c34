"""Says what is wrong once, and keeps it for diagnostics until it is mended."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from gaze_perception.errors import GazeError

_log = logging.getLogger(__name__)
_MAX_REMEMBERED = 200


class Notices:
    """The present problems, by subject."""

    def __init__(self) -> None:
        self.current: dict[str, str] = {}
        self._said: set[str] = set()

    def report(self, subject: str, problem: str) -> None:
        """Set a subject's problem. An empty one clears it."""
        if not problem:
            self.current.pop(subject, None)
            return
        self.current[subject] = problem
        if problem not in self._said and len(self._said) < _MAX_REMEMBERED:
            self._said.add(problem)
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

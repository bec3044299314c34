"""Finds the camera in a bag, and reads its frames."""

import logging
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from gaze_perception.errors import GazeError
from gaze_perception.frame import Frame
from gaze_perception.room import Room
from gaze_perception.settings import Settings
from gaze_perception.sources.bag_file import BagFile
from gaze_perception.sources.builder import FrameBuilder
from gaze_perception.sources.feed import Feed
from gaze_perception.sources.pairing import Pair
from gaze_perception.sources.recording import Recording
from gaze_perception.sources.topics import Role, find_topics

_log = logging.getLogger(__name__)
_MAX_WAIT_SEC = 1.0  # Longer than live, since a recorder can write its topics far out of step.


def open_bag(path: Path, settings: Settings) -> Recording:
    """Open a bag. Without depth or intrinsics the results are 2D."""
    bag, feed = BagFile(path), Feed(settings, Room.of(settings), _MAX_WAIT_SEC)
    topics, problems = find_topics(bag.types, settings)
    for role, problem in problems.items():
        if role == "color" or getattr(settings, f"{role}_topic"):
            raise GazeError(problem)
        feed.notices.report(role, f"Results are 2D. {problem}")
    roles: dict[str, Role] = {topic: role for role, topic in topics.items()}
    for role, topic in topics.items():
        feed.expect(role, topic)

    # Read ahead, since the first images may have been recorded before these.
    for role in ("camera_info", "depth_info"):
        for _, arrived_ns, message in islice(bag.messages(topics.get(role)), 1):
            feed.take(role, message, arrived_ns)
    for _, arrived_ns, message in bag.messages(topics.get("tf_static")):
        feed.take("tf_static", message, arrived_ns)

    def pairs() -> Iterator[Pair]:
        paired = False
        for topic, arrived_ns, message in bag.messages(*roles):
            for pair in feed.take(roles[topic], message, arrived_ns):
                paired |= pair.depth is not None
                yield pair
        yield from feed.pairer.flush()
        if not paired:
            feed.pairer.complain()

    count = bag.counts[topics["color"]]
    fps = (count - 1) / max(bag.duration_ns, 1) * 1e9 if count > 1 else 30.0
    return Recording(_frames(pairs(), feed.builder), count, min(fps, 240.0), "depth" in topics)


def _frames(pairs: Iterator[Pair], builder: FrameBuilder) -> Iterator[tuple[int, Frame]]:
    """Skip unusable images, unless there are no others."""
    first_error, dropped, index = None, 0, -1
    for index, pair in enumerate(pairs):
        try:
            yield index, builder.build(pair.color, pair.depth)
        except GazeError as error:
            first_error, dropped = (
                first_error or f"The first is frame {index}: {error}",
                dropped + 1,
            )
    if dropped > index:
        raise GazeError(
            f"No colour image in the bag is usable. {first_error or 'All are damaged.'}"
        )
    if dropped:
        _log.warning("Skipped %d unusable frame(s). %s", dropped, first_error)

"""Finds a camera's topics among those of a bag or a running system."""

import re
from collections.abc import Iterable, Mapping

from gaze_perception.errors import GazeError

IMAGE, COMPRESSED, CAMERA_INFO = (
    f"sensor_msgs/msg/{name}" for name in ("Image", "CompressedImage", "CameraInfo")
)
_TRANSPORT = re.compile(r"/(compressed|compressedDepth)$")
_NOT_COLOR = re.compile(r"infra|(^|[/_])ir([/_]|$)|confidence|disparity|^/gaze/")
# The last two parts of a name tell; a camera's namespace may itself be called depth_camera.
_DEPTH = re.compile(r"(depth(?!_?cam)[^/]*|stereo)(/[^/]+)?$")
_COLOR_HINTS = (r"color|rgb", r"/image(_raw)?$")
_DEPTH_HINTS = (r"aligned_depth_to_color|depth_to_rgb|registered", r"/image(_raw)?$")


def absolute(topic: str) -> str:
    """Return a topic's name with its leading slash, which bags and users may leave out."""
    return "/" + topic.lstrip("/")


def _base(topic: str) -> str:
    return _TRANSPORT.sub("", topic)


def _listed(topics: Iterable[str]) -> str:
    return ", ".join(sorted(topics)) or "none"


def _images(types: Mapping[str, str]) -> list[str]:
    return [topic for topic, kind in types.items() if kind in (IMAGE, COMPRESSED)]


def _named(topic: str, setting: str, choices: list[str]) -> str:
    name = absolute(topic)
    for candidate in (name, f"{name}/compressedDepth", f"{name}/compressed"):
        if candidate in choices and (setting == "depth_topic" or "Depth" not in candidate[-5:]):
            return candidate
    raise GazeError(f"There is no topic {topic}. Set {setting} to one of: {_listed(choices)}.")


def _only(topics: list[str], hints: Iterable[str], setting: str, types: Mapping[str, str]) -> str:
    """Narrow `topics` to one, raw before compressed, or say why not."""
    bases = {_base(topic) for topic in topics}
    for hint in hints:
        bases = {base for base in bases if re.search(hint, base)} or bases
    if len(bases) > 1:
        raise GazeError(f"Several topics fit. Set {setting} to one of: {_listed(bases)}.")
    if not bases:
        raise GazeError(
            f"No topic fits {setting}. Start the camera, or set it to one of the image topics: "
            f"{_listed(_images(types))}."
        )
    return _named(bases.pop(), setting, topics)


def find_color(types: Mapping[str, str], wanted: str) -> str:
    """Return the colour topic. `types` maps each topic that has a publisher to its type."""
    if wanted:
        return _named(wanted, "color_topic", _images(types))
    topics = [
        topic
        for topic in _images(types)
        if not (_DEPTH.search(_base(topic)) or _NOT_COLOR.search(topic) or topic.endswith("Depth"))
    ]
    return _only(topics, _COLOR_HINTS, "color_topic", types)


def _nearest(topics: list[str], color: str) -> list[str]:
    """Keep the topics that share the longest namespace with the colour topic."""
    parts = _base(color).split("/")
    for length in range(len(parts) - 1, 0, -1):
        if near := [topic for topic in topics if topic.split("/")[:length] == parts[:length]]:
            return near
    return topics


def find_depth(types: Mapping[str, str], wanted: str, color: str) -> str:
    """Return the depth topic of the same camera, aligned to colour if the driver offers that."""
    if wanted:
        return _named(wanted, "depth_topic", _images(types))
    topics = [topic for topic in _images(types) if _DEPTH.search(_base(topic)) and topic != color]
    return _only(_nearest(topics, color), _DEPTH_HINTS, "depth_topic", types)


def find_camera_info(types: Mapping[str, str], wanted: str, color: str) -> str:
    """Return the CameraInfo topic, which by convention lies beside the image's."""
    beside = _base(color).rpartition("/")[0] + "/camera_info"
    choices = [topic for topic, kind in types.items() if kind == CAMERA_INFO]
    return _named(wanted or beside, "camera_info_topic", choices)

"""The programs' entry points. Ctrl-C is clean also while they import and while they end."""

import os
import signal
from importlib import import_module


def _run(name: str) -> int:
    signal.signal(signal.SIGINT, lambda *_: os._exit(0))  # Until start_ros, nothing needs cleaning.
    try:
        return int(import_module(f"gaze_perception.ros.{name}").main())
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)


def node() -> int:
    """Run gaze_node."""
    return _run("node")


def replay() -> int:
    """Run gaze_replay."""
    return _run("replay")

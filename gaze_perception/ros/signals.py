"""Makes Ctrl-C and a plain kill end a process cleanly."""

import signal

import rclpy
from rclpy.signals import SignalHandlerOptions

_ENDING = (signal.SIGINT, signal.SIGTERM)


def _interrupt(_number: int, _frame: object) -> None:
    # Ctrl-C under ros2 launch comes twice, and the second must not break the clean-up.
    for number in _ENDING:
        signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt


def start_ros() -> None:
    """Start rclpy without its own handlers, which would shut ROS down under our threads."""
    for number in _ENDING:
        signal.signal(number, _interrupt)
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)

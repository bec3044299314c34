"""The one exception that users are meant to see."""


class GazeError(Exception):
    """Bad input or set-up. The message names the cause and the fix."""

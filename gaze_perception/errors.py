"""The one exception that users are meant to see."""


class GazeError(Exception):
    """Bad input or set-up. The message names the cause and the fix."""


def cause_of(error: Exception) -> str:
    """Return a GazeError's message, or all that can be told of another error."""
    return str(error) if isinstance(error, GazeError) else repr(error)

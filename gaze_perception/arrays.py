"""Names for the arrays that cross module borders."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def floats(values: Any) -> Array:
    """Return `values` as float32, the precision of the network's inputs."""
    return np.asarray(values, dtype=np.float32)

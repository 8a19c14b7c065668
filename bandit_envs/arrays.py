"""Array types, and one way of indexing, used throughout."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]


def picked(values: NDArray[Any], places: Ints) -> NDArray[Any]:
    """Each row's values at that row's places."""
    return values[np.arange(len(values))[:, None], places]

"""These array types and small helpers are used throughout."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Array = TypeVar("Array", bound=np.ndarray[Any, Any])


def picked(values: NDArray[Any], places: Ints) -> NDArray[Any]:
    """Return each row's values at that row's places."""
    return values[np.arange(len(values))[:, None], places]


def read_only(array: Array) -> Array:
    view = array.view()
    view.setflags(write=False)
    return view


def as_rewards(costs: Floats, bounds: tuple[float, float] | None) -> Floats:
    """Return the costs' mirror image, within the same bounds."""
    if bounds is None:
        return -costs
    low, high = bounds
    return (low + high - costs).clip(low, high)

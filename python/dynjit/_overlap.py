"""Whether arrays of any framework share memory. Only addresses are compared, so they may be a GPU's."""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
import numpy.typing as npt


def outline(address: int, shape: Sequence[int], byte_strides: Sequence[int], itemsize: int) -> npt.NDArray[Any]:
    """A NumPy array with this layout, whose values must never be read or printed."""
    if 0 in shape:
        return np.empty(shape, f"V{itemsize}")
    layout = {
        "data": (address, True),
        "shape": tuple(shape),
        "strides": tuple(byte_strides),
        "typestr": f"|V{itemsize}",
    }
    return np.asarray(SimpleNamespace(__array_interface__={"version": 3, **layout}))


def overlaps_itself(array: npt.NDArray[Any]) -> bool:
    """Two indices with one address first differ on some axis, and can be moved so that one of them is 0 there."""
    if array.flags.c_contiguous:
        return False
    parts = (array[(0,) * axis] for axis in range(array.ndim))
    return any(np.shares_memory(part[:1], part[1:]) for part in parts)

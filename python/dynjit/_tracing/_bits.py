"""Arrays of float64 that mix numbers with traced values. Only copying keeps a traced value, so NumPy must never
compute with them: all arithmetic is native."""

from typing import Any

import numpy as np
import numpy.typing as npt

from dynjit import _native

Bits = npt.NDArray[np.float64]


def holds_traced(bits: Bits) -> bool:
    return bool(np.any(bits.view(np.uint64) >> np.uint64(48) == _native.TRACED_TAG))


def compute(name: str, *operands: Any) -> Bits:
    """An operation of include/dynjit/math/elementwise.hpp, on bits and plain numbers."""
    result: Bits = _native.elementwise(name, [np.asarray(operand, np.float64) for operand in operands])
    return result

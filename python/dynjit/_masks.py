"""NumPy's masked arrays: a sample with any masked input has all its outputs masked, and any that it is reduced to."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from dynjit._runnable import Runnable


def is_masked_array(value: Any) -> bool:
    return "numpy.ma" in sys.modules and isinstance(value, np.ma.MaskedArray)


def hides_values(value: Any) -> bool:
    """Also for lists, whose items lose their masks when NumPy joins them."""
    if isinstance(value, list | tuple):
        return "numpy.ma" in sys.modules and any(hides_values(item) for item in value if type(item) is not float)
    return is_masked_array(value) and np.ma.is_masked(value)


def without_masks(kernel: Runnable, values: Sequence[Any], targets: Sequence[Any]) -> list[Any]:
    """The values, once it is clear that their masks have somewhere to go."""
    for info, value in zip(kernel.inputs, values, strict=True):
        if hides_values(value) and not all(map(is_masked_array, targets)):
            raise TypeError(
                f"{kernel.algorithm}: {info.name} has masked values, but out cannot hold a mask; pass masked arrays "
                f"as out, or {info.name}.filled(np.nan)"
            )
    return [value.data if is_masked_array(value) else value for value in values]


def pass_on(kernel: Runnable, values: Sequence[Any], results: Sequence[Any]) -> None:
    hidden: Any = np.False_
    for info, value in zip(kernel.inputs, values, strict=True):
        if is_masked_array(value):
            hidden = hidden | np.ma.getmaskarray(value).any(tuple(range(-len(info.shape), 0)))
    hidden = np.broadcast_to(hidden, kernel._extents([np.asarray(value) for value in values]).batch)
    for info, result in zip(kernel.outputs, results, strict=True):
        if is_masked_array(result):
            rows = hidden.any(tuple(range(result.ndim - len(info.shape), hidden.ndim)))
            result.mask = np.broadcast_to(rows.reshape(rows.shape + (1,) * len(info.shape)), result.shape)

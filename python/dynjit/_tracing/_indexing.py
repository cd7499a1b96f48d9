"""Reading and writing bits at an index that holds traced integers.

NumPy works out the shape of the result from the same index with zeros in their place. A traced integer counts from the
end if it is negative, and takes the nearest entry if it is out of range.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from dynjit import _native
from dynjit._tracing._bits import Bits, compute


class TracedIndex(NamedTuple):
    bits: Bits


Index = tuple[Any, ...]


def within(index: Bits, length: Any) -> Bits:
    wrapped = compute("choose", compute("less", index, 0), compute("add", index, length), index)
    return compute("min", compute("max", wrapped, 0), compute("subtract", length, 1))


def read(bits: Bits, index: Index) -> Bits:
    lookup = _Lookup(bits.shape, index)
    if not lookup.first.size:
        return np.zeros(lookup.first.shape)
    if lookup.picks_one_row:
        found: Bits = _native.take_rows(np.ravel(bits)[lookup.candidates()], lookup.row(checked=False))
    else:
        found = _native.take_rows(np.ravel(bits), lookup.positions())
    return found.reshape(lookup.first.shape)


def write(bits: Bits, index: Index, value: Bits) -> None:
    """Every entry that the index could reach becomes a choice between its old value and the new one."""
    lookup, flat = _Lookup(bits.shape, index), bits.flatten()
    value = np.broadcast_to(value, lookup.first.shape)
    if lookup.picks_one_row:
        candidates = lookup.candidates()
        is_picked = compute("equal", lookup.row(checked=True), np.arange(len(candidates)))
        flat[candidates] = compute("choose", is_picked.reshape(-1, *(1,) * value.ndim), value, flat[candidates])
    else:
        for position, entry in zip(lookup.positions().flat, value.flat, strict=True):
            flat = compute("choose", compute("equal", position, np.arange(flat.size)), entry, flat)
    bits[...] = flat.reshape(bits.shape)


class _Lookup:
    def __init__(self, shape: tuple[int, ...], index: Index) -> None:
        self._shape, self._index = shape, index
        self._traced = {place: entry.bits for place, entry in enumerate(index) if isinstance(entry, TracedIndex)}
        # The flat positions that the index picks when its traced integers are all 0.
        self.first = np.asarray(np.arange(math.prod(shape)).reshape(shape)[self._with_zeros()])
        self._axes = {place: self._axis_at(place) for place in self._traced}
        self.picks_one_row = all(bits.ndim == 0 for bits in self._traced.values())

    def _with_zeros(self) -> Index:
        return tuple(
            np.zeros(entry.bits.shape, np.intp) if isinstance(entry, TracedIndex) else entry for entry in self._index
        )

    def _axis_at(self, place: int) -> int:
        if any(entry is Ellipsis for entry in self._index[:place]):
            return len(self._shape) - sum(map(_axes_taken, self._index[place:]))
        return sum(map(_axes_taken, self._index[:place]))

    def _stride(self, axis: int) -> int:
        return math.prod(self._shape[axis + 1 :])

    def candidates(self) -> Any:
        """The flat positions of the result, with a row for each value of the traced integers."""
        offsets = np.zeros(1, np.intp)
        for axis in self._axes.values():
            offsets = np.add.outer(offsets, self._stride(axis) * np.arange(self._shape[axis])).ravel()
        return np.add.outer(offsets, self.first)

    def row(self, checked: bool) -> Bits:
        """Which of the candidates is meant. Reading a row checks its range anyway."""
        if len(self._traced) == 1 and not checked:
            return next(iter(self._traced.values()))
        row = np.zeros(())
        for place, axis in self._axes.items():
            length = self._shape[axis]
            row = compute("add", compute("mul", row, length), within(self._traced[place], length))
        return row

    def positions(self) -> Bits:
        """The traced flat position of each element of the result."""
        positions = self.first.astype(np.float64)
        for place, axis in self._axes.items():
            offsets = compute("mul", within(self._traced[place], self._shape[axis]), self._stride(axis))
            # Lay the offsets along their axis, and let NumPy carry each to the elements that it applies to.
            column = offsets.reshape(-1, *(1,) * (len(self._shape) - axis - 1))
            spread = np.broadcast_to(column, (*self._shape[:axis], offsets.size, *self._shape[axis + 1 :]))
            index = list(self._with_zeros())
            index[place] = np.arange(offsets.size).reshape(offsets.shape)
            positions = compute("add", positions, spread[tuple(index)])
        return positions


def _axes_taken(entry: Any) -> int:
    if entry is None or entry is Ellipsis:
        return 0
    if isinstance(entry, slice | TracedIndex):
        return 1
    array = np.asarray(entry)
    return array.ndim if array.dtype == bool else 1

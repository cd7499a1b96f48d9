"""Arrays whose first size is named, and so chosen at each call.

Such an array is a rule that gives the row at an index. Elementwise work only extends the rule, so
np.sum((ys - goal)**2) is one loop, with no array in between.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from dynjit import _native
from dynjit._tracing import _indexing
from dynjit._tracing._bits import Bits, compute, holds_traced
from dynjit._tracing._errors import NamedSizeError
from dynjit._tracing._scope import new_scope
from dynjit._tracing._tracer import Tracer, traced

# The rows that have been computed for one index, by the id of their array.
_Known = dict[int, Tracer]

# A longer chain of rules is computed and stored, well before Python's limit on recursion.
_DEEPEST_RULE = 64


class Rows(Tracer):
    """`rule` is given an index that is in range. `sample` is any array with a row's shape and kind."""

    has_named_size = True

    def __init__(
        self, length: Tracer, sample: Tracer, rule: Callable[[Tracer, _Known], Tracer], depth: int = 0
    ) -> None:
        super().__init__(np.ones(sample.shape), sample.is_bool)
        self.length, self._rule, self.depth = length, rule, depth
        self._stored: _native.NamedTensor | None = None

    @staticmethod
    def stored(tensor: _native.NamedTensor, is_bool: bool) -> Rows:
        length = Tracer(tensor.length())
        length.named_size, *row_shape = tensor.shape()
        sample = Tracer(np.ones(row_shape), is_bool)
        rows = Rows(length, sample, lambda index, _: Tracer(_native.take_rows(tensor, index.bits), is_bool))
        rows._stored = tensor
        return rows

    @property
    def bits(self) -> Bits:
        raise NamedSizeError

    @property
    def shape(self) -> tuple[Any, ...]:
        return (self.length, *self._bits.shape)

    def sample(self) -> Tracer:
        return Tracer(self._bits.copy(), self.is_bool)

    def row(self, index: Tracer, known: _Known) -> Tracer:
        if id(self) not in known:
            known[id(self)] = self._rule(index, known)
        return known[id(self)]

    def computed(self) -> Rows:
        if self._stored is not None:
            return self
        (rows,) = scan_rows(lambda state, rows: ([], rows), [], [self])[1]
        assert isinstance(rows, Rows)
        return rows

    def native(self) -> Any:
        return self.computed()._stored

    def reversed(self) -> Rows:
        return Rows(self.length, self.sample(), lambda index, _: self.row(self.length - 1 - index, {}), self.depth + 1)

    def on_broadcast_rows(self, function: Callable[..., Tracer], operands: Sequence[Tracer]) -> Tracer:
        ndim = max(operand.ndim for operand in operands)
        for operand in operands:
            if operand.ndim < ndim if operand.has_named_size else operand.ndim == ndim and len(operand) != 1:
                raise ValueError(
                    f"the shapes {' and '.join(str(each.shape) for each in operands)} do not broadcast: a named size "
                    "stays first, and matches only itself or 1"
                )
        return map_rows(function, *(x[0] if x.ndim == ndim and not x.has_named_size else x for x in operands))

    def __getitem__(self, index: Any) -> Tracer:
        entries = index if isinstance(index, tuple) else (index,)
        if not entries or entries[0] is Ellipsis:
            taken = sum(entry is not None and entry is not Ellipsis for entry in entries)
            entries = (slice(None), *entries) if taken < self.ndim else entries[1:]
        first, rest = entries[0], entries[1:]
        if isinstance(first, slice) and first.start is None and first.stop is None and first.step in (None, 1, -1):
            return (self.reversed() if first.step == -1 else self)._later_axes(rest)
        if first is None or isinstance(first, slice) or traced(first).is_bool:
            raise NamedSizeError(f"the index {index!r}")
        return self._at(traced(first), rest)

    def _later_axes(self, entries: tuple[Any, ...]) -> Tracer:
        # An empty axis in the named size's place shows whether NumPy would move that axis.
        picked = self.sample()[None][:0][(slice(None), *entries)]
        if picked.shape != (0, *self.sample()[entries].shape):
            raise NamedSizeError("an index with arrays on both sides of a slice")
        entries = tuple(np.copy(entry) if isinstance(entry, np.ndarray | Tracer) else entry for entry in entries)
        return map_rows(lambda row: row[entries], self)

    def _at(self, index: Tracer, rest: tuple[Any, ...]) -> Tracer:
        if index.ndim and any(not isinstance(entry, slice) and np.ndim(entry) for entry in rest):
            raise NamedSizeError("an index of several arrays")
        if not holds_traced(index.bits) and np.any(index.bits != np.floor(index.bits)):
            raise IndexError(f"the index {index.bits} is not a whole number")
        positions = _indexing.within(index.bits, self.length.bits)
        rows = [self.row(Tracer(np.asarray(position)), {})[rest] for position in positions.flat]
        found = np.array([row.bits for row in rows]).reshape(index.shape + self.sample()[rest].shape)
        found.flags.writeable = index.ndim > 0
        return Tracer(found, self.is_bool)

    def _check_writable(self) -> None:
        raise NamedSizeError("assignment (write a = a + b for a += b)")

    def _update(self, result: Tracer) -> Tracer:
        self._check_writable()
        return self

    def __len__(self) -> int:
        raise TypeError(
            f"len() needs the named size {self.length} now, but that is chosen at each call. Use .shape[0], which is a "
            "traced number, or loop over the rows with dynjit.scan."
        )

    def __iter__(self) -> Iterator[Tracer]:
        raise NamedSizeError("Python's `for`")


def from_native(tensor: Any, is_bool: bool = False) -> Tracer:
    return Rows.stored(tensor, is_bool) if isinstance(tensor, _native.NamedTensor) else Tracer(tensor, is_bool)


def all_from_native(tensors: Sequence[Any], like: Sequence[Tracer]) -> list[Tracer]:
    return [from_native(tensor, model.is_bool) for tensor, model in zip(tensors, like, strict=True)]


def extent_of(size: Any) -> int:
    """An entry of a shape, as native shapes have it."""
    named: int | None = getattr(size, "named_size", None)
    return operator.index(size) if named is None else named


def map_rows(function: Callable[..., Any], *operands: Tracer) -> Rows:
    """Applies a function to each row of the operands that have a named size, and to the whole of the others."""
    named = [operand for operand in operands if isinstance(operand, Rows)]
    if len({rows.length.named_size for rows in named}) > 1:
        shapes = " and ".join(str(rows.shape) for rows in named)
        raise ValueError(f"the shapes {shapes} have different named sizes; give the arguments the same name for both")
    for rows in named:
        compute("negate", rows.length.bits)  # Refuses one that escaped its trace or loop now, at the user's line.
    # The rule runs later, when the other operands may have been assigned to.
    kept = [x if isinstance(x, Rows) else Tracer(x.bits.copy(), x.is_bool) for x in operands]
    sample = function(*(x.sample() if isinstance(x, Rows) else x for x in kept))

    def rule(index: Tracer, known: _Known) -> Tracer:
        return traced(function(*(x.row(index, known) if isinstance(x, Rows) else x for x in kept)))

    mapped = Rows(named[0].length, sample, rule, 1 + max(rows.depth for rows in named))
    return mapped if mapped.depth < _DEEPEST_RULE else mapped.computed()


def rows_of(length: Tracer, rule: Callable[[Tracer], Tracer]) -> Rows:
    """The array whose row at each index is rule(index)."""
    return Rows(length, rule(traced(0)), lambda index, _: rule(index))


def later_axis(axis: Any, ndim: int) -> int:
    """The axis of a row that an axis of the whole array is."""
    if not isinstance(axis, int | np.integer) or normal_axis(axis, ndim) == 0:
        raise NamedSizeError
    return normal_axis(axis, ndim) - 1


def normal_axis(axis: Any, ndim: int) -> int:
    if not -ndim <= axis < ndim:
        raise ValueError(f"axis {axis} is out of bounds for an array of {ndim} axes")
    return int(axis % ndim)


_Turn = Callable[[list[Tracer], list[Tracer]], tuple[list[Tracer], list[Tracer]]]


def scan_rows(
    body: _Turn, state: list[Tracer], xs: Sequence[Tracer], reverse: bool = False, length: Any = None
) -> tuple[list[Tracer], list[Tracer]]:
    """A loop in the kernel over the rows of xs, which have one length. The body gives the next state, and rows."""
    results: list[Tracer] = []

    def turn(index: Bits, now: Sequence[Bits]) -> tuple[list[Bits], list[Bits]]:
        with new_scope():
            read = functools.partial(_own_row, index=Tracer(index), known={})
            following, results[:] = body(all_from_native(now, state), list(map(read, xs)))
            return [x.bits for x in following], [x.bits for x in results]

    turns = extent_of(xs[0].shape[0] if length is None else length)
    last, stacked = _native.scan(turns, reverse, [x.bits for x in state], turn)
    return all_from_native(last, state), all_from_native(stacked, results)


def _own_row(x: Tracer, index: Tracer, known: _Known) -> Tracer:
    if isinstance(x, Rows):
        return Tracer(x.row(index, known).bits.copy(), x.is_bool)
    # A scan of no turns still runs its body once, for the shapes.
    return Tracer(_native.take_rows(x.bits, index.bits) if len(x) else np.zeros(x.shape[1:]), x.is_bool)

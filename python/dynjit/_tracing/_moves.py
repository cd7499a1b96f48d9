"""The functions that only move values about. NumPy does that on the bits, so views stay views."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from dynjit._tracing._errors import NamedSizeError, unsupported
from dynjit._tracing._rows import Rows, later_axis, map_rows, normal_axis, rows_of
from dynjit._tracing._tracer import IMPLEMENTATIONS, Tracer, implements, is_traced, traced

# The values are in the first argument, which may be a nested list of arrays in the second group.
_OF_ONE = (
    *(np.reshape, np.ravel, np.squeeze, np.expand_dims, np.broadcast_to, np.copy, np.delete),
    *(np.transpose, np.swapaxes, np.moveaxis, np.roll, np.flip, np.fliplr, np.flipud, np.rot90),
    *(np.tile, np.repeat, np.diag, np.diagflat, np.diagonal, np.tril, np.triu),
    *(np.split, np.array_split, np.hsplit, np.vsplit),
)
_OF_SEVERAL = (np.concatenate, np.stack, np.hstack, np.vstack, np.dstack, np.column_stack, np.block)

# What stands in for them if an array has a named size.
_ON_ROWS: dict[Any, Callable[..., Any]] = {}


def _check_options(function: Any, arguments: Sequence[Any], options: dict[str, Any]) -> None:
    """Converting the bits to another type would lose the traced values, and so would writing them to `out`."""
    gives_out = function in (np.concatenate, np.stack) and len(arguments) > 1
    if gives_out or options.get("out") is not None or np.dtype(options.pop("dtype", None)).kind != "f":
        raise unsupported(f"numpy.{function.__name__} with out, or with a dtype other than float,")


def _constant(value: Any) -> Any:
    """A Tracer among the other arguments must be a constant, or else it says why not."""
    if isinstance(value, list | tuple) and is_traced(value):
        return type(value)(map(_constant, value))
    return np.asarray(value, np.intp) if isinstance(value, Tracer) else value


def _named_first(shape: Any) -> bool:
    return isinstance(shape, tuple | list) and any(getattr(size, "named_size", None) for size in shape[:1])


def _of_one(function: Any) -> Callable[..., Any]:
    def implementation(a: Any, /, *arguments: Any, **options: Any) -> Any:
        a = traced(a)
        if a.has_named_size or (function is np.broadcast_to and _named_first([*arguments, *options.values()][0])):
            return _on_rows(function, a, *arguments, **options)
        moved = function(a.bits, *map(_constant, arguments), **{key: _constant(x) for key, x in options.items()})
        return list(map(a.with_bits, moved)) if isinstance(moved, list) else a.with_bits(moved)

    return implementation


def _of_several(function: Any) -> Callable[..., Any]:
    def implementation(arrays: Any, *arguments: Any, **options: Any) -> Any:
        _check_options(function, arguments, options)
        parts: list[Tracer] = []

        def bits_of(entry: Any) -> Any:
            if function is np.block and isinstance(entry, list):
                return list(map(bits_of, entry))
            parts.append(traced(entry))
            return None if parts[-1].has_named_size else parts[-1].bits

        bits = bits_of(arrays) if function is np.block else list(map(bits_of, arrays))
        if any(part.has_named_size for part in parts):
            return _on_rows(function, parts, *arguments, **options)
        return Tracer(function(bits, *arguments, **options), all(part.is_bool for part in parts))

    return implementation


def _on_rows(function: Any, /, *arguments: Any, **options: Any) -> Any:
    if function not in _ON_ROWS:
        raise NamedSizeError
    return _ON_ROWS[function](*arguments, **options)


IMPLEMENTATIONS.update({function: _of_one(function) for function in _OF_ONE})
IMPLEMENTATIONS.update({function: _of_several(function) for function in _OF_SEVERAL})

implements(np.shape)(lambda a: a.shape)
implements(np.ndim)(lambda a: a.ndim)
implements(np.size)(lambda a, axis=None: a.size if axis is None else a.shape[axis])
implements(np.atleast_1d)(lambda a: a if a.ndim >= 1 else a[None])
implements(np.atleast_2d)(lambda a: a if a.ndim >= 2 else a[(None,) * (2 - a.ndim)])
implements("matrix_transpose", "linalg.matrix_transpose")(lambda x: x.mT)


@implements(np.broadcast_arrays)
def _broadcast_arrays(*arrays: Any) -> Any:
    parts = list(map(traced, arrays))
    return tuple(map(Tracer.with_bits, parts, np.broadcast_arrays(*(part.bits for part in parts))))


@implements(np.append)
def _append(arr: Any, values: Any, axis: int | None = None) -> Any:
    parts = [traced(arr), traced(values)]
    return np.concatenate([part.ravel() for part in parts] if axis is None else parts, axis or 0)


@implements(np.insert)
def _insert(arr: Any, obj: Any, values: Any, axis: int | None = None) -> Tracer:
    arr, values = traced(arr), traced(values)
    return Tracer(np.insert(arr.bits, _constant(obj), values.bits, axis), arr.is_bool and values.is_bool)


@implements(np.pad)
def _pad(array: Tracer, pad_width: Any, mode: Any = "constant", *, constant_values: Any = 0) -> Tracer:
    if mode not in ("constant", "edge", "wrap", "reflect", "symmetric"):
        raise unsupported(f"numpy.pad with the mode {mode!r}")
    filling = {"constant_values": traced(constant_values).astype(array.dtype).bits} if mode == "constant" else {}
    return array.with_bits(np.pad(array.bits, pad_width, mode, **filling))


@implements(np.take)
def _take(a: Tracer, indices: Any, axis: int | None = None) -> Any:
    if axis is None:
        a, axis = a.ravel(), 0
    return a[(*(slice(None),) * normal_axis(axis, a.ndim), indices)].copy()


@implements(np.take_along_axis)
def _take_along_axis(arr: Any, indices: Any, axis: int = -1) -> Tracer:
    arr, indices = traced(arr), traced(indices)
    if arr.ndim != indices.ndim:
        raise ValueError(f"numpy.take_along_axis: the shapes {arr.shape} and {indices.shape} need as many axes")
    index: list[Any] = list(np.ix_(*map(np.arange, arr.bits.shape)))
    index[axis] = indices
    return traced(arr[tuple(index)])


def _joined_rows(function: Any, parts: Sequence[Tracer], axis: int) -> Rows:
    if not all(part.has_named_size for part in parts):
        raise NamedSizeError
    return map_rows(lambda *rows: function(rows, axis), *parts)


def _reshaped_rows(a: Rows, shape: Any) -> Rows:
    first, *rest = shape if isinstance(shape, tuple | list) else (shape,)
    keeps_size = getattr(first, "named_size", None) == a.length.named_size
    if not keeps_size and (is_traced(first) or first != -1 or np.prod(rest) != a.sample().size):
        raise NamedSizeError
    return map_rows(lambda row: row.reshape(tuple(rest)), a)


def _transposed_rows(a: Rows, axes: Any = None) -> Rows:
    first, *rest = range(a.ndim)[::-1] if axes is None else axes
    if normal_axis(first, a.ndim) != 0:
        raise NamedSizeError
    return map_rows(lambda row: row.transpose([later_axis(axis, a.ndim) for axis in rest]), a)


def _broadcast_rows(a: Tracer, shape: Any) -> Tracer:
    if not _named_first(shape):
        raise NamedSizeError
    target = rows_of(shape[0], lambda _: traced(np.zeros(shape[1:])))
    return target.on_broadcast_rows(lambda row, zeros: np.broadcast_to(row, zeros.shape), [a, target])  # type: ignore[arg-type,return-value]


def _flipped_rows(a: Rows, axis: Any = None) -> Tracer:
    axes = [normal_axis(each, a.ndim) for each in (range(a.ndim) if axis is None else np.atleast_1d(axis))]
    return a[tuple(slice(None, None, -1 if each in axes else 1) for each in range(a.ndim))]


def _rolled_rows(a: Rows, shift: Any, axis: Any = None) -> Rows:
    if axis is None and a.ndim > 1:
        raise NamedSizeError
    if axis is None or normal_axis(axis, a.ndim) == 0:
        return rows_of(a.length, lambda index: a[(index - shift) % a.length])
    return map_rows(lambda row: np.roll(row, shift, later_axis(axis, a.ndim)), a)


def _each_row(function: Any, added_axes: int = 0) -> Callable[..., Rows]:
    """For a function whose further arguments are all axes."""

    def implementation(a: Rows, *axes: Any, **named: Any) -> Rows:
        if not axes and not named:
            raise NamedSizeError
        inner = [later_axis(axis, a.ndim + added_axes) for axis in (*axes, *named.values())]
        return map_rows(
            lambda row: function(row, *inner[: len(axes)], **dict(zip(named, inner[len(axes) :], strict=True))), a
        )

    return implementation


_ON_ROWS.update(
    {
        np.copy: lambda a: a,
        np.reshape: _reshaped_rows,
        np.transpose: _transposed_rows,
        np.broadcast_to: _broadcast_rows,
        np.flip: _flipped_rows,
        np.roll: _rolled_rows,
        np.squeeze: _each_row(np.squeeze),
        np.swapaxes: _each_row(np.swapaxes),
        np.moveaxis: _each_row(np.moveaxis),
        np.expand_dims: _each_row(np.expand_dims, added_axes=1),
        np.concatenate: lambda parts, axis=0: _joined_rows(np.concatenate, parts, later_axis(axis, parts[0].ndim)),
        np.stack: lambda parts, axis=0: _joined_rows(np.stack, parts, later_axis(axis, parts[0].ndim + 1)),
        np.hstack: lambda parts: _joined_rows(
            np.concatenate, parts, later_axis(min(1, parts[0].ndim - 1), parts[0].ndim)
        ),
    }
)

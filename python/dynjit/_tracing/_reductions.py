"""Sums, extremes and the other functions that combine values along axes."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from dynjit import _native
from dynjit._tracing._errors import NamedSizeError, unsupported
from dynjit._tracing._rows import Rows, later_axis, map_rows, normal_axis, rows_of, scan_rows
from dynjit._tracing._tracer import Tracer, apply, implements, traced

# What combining no values gives.
_NEUTRAL = {"add": 0.0, "mul": 1.0, "min": math.inf, "max": -math.inf}


def _axes(axis: Any, ndim: int) -> list[int]:
    given = range(ndim) if axis is None else axis if isinstance(axis, tuple) else (axis,)
    axes = sorted(normal_axis(each, ndim) for each in given)
    if len(set(axes)) != len(axes):
        raise ValueError(f"the axes {axis} hold one axis twice")
    return axes


def _combine(operation: str, a: Tracer, axis: Any = None, *, keepdims: bool = False) -> Tracer:
    axes = _axes(axis, a.ndim)
    if isinstance(a, Rows):
        return _combine_rows(operation, a, axes, keepdims)
    kept = [size for each, size in enumerate(a.shape) if each not in axes]
    count = math.prod(a.shape[each] for each in axes)
    if count == 0 and operation in ("min", "max"):
        raise ValueError(f"the {operation} of no values is not defined, and the shape is {a.shape}")
    rows = np.moveaxis(a.bits, axes, range(len(axes))).reshape(count, *kept)
    combined = Tracer(_native.combine(operation, rows, 0), a.is_bool and operation in ("min", "max"))
    return combined.with_bits(np.expand_dims(combined.bits, tuple(axes))) if keepdims else combined


def _combine_rows(operation: str, a: Rows, axes: list[int], keepdims: bool) -> Tracer:
    within_row = tuple(axis - 1 for axis in axes if axis > 0)
    rows = map_rows(lambda row: _combine(operation, row, within_row, keepdims=keepdims), a)
    if 0 not in axes:
        return rows
    neutral = np.full(rows.shape[1:], operation == "min" if rows.is_bool else _NEUTRAL[operation], np.float64)
    (total,), _ = scan_rows(lambda total, row: ([apply(operation, *total, *row)], []), [traced(neutral)], [rows])
    return Tracer(total.bits[None] if keepdims else total.bits, rows.is_bool)


def _accumulate(operation: str, a: Tracer, axis: int | None = None) -> Any:
    if axis is None:
        a, axis = a if a.ndim == 1 else a.ravel(), 0
    if isinstance(a, Rows):
        if normal_axis(axis, a.ndim) > 0:
            return map_rows(lambda row: _accumulate(operation, row, later_axis(axis, a.ndim)), a)
        neutral = traced(np.full(a.shape[1:], _NEUTRAL[operation]))
        return scan_rows(lambda total, row: ([apply(operation, *total, *row)],) * 2, [neutral], [a])[1][0]
    totals = a.bits.copy()
    rows = np.moveaxis(totals, axis, 0)
    for i in range(1, len(rows)):
        rows[i] = _native.elementwise(operation, [rows[i - 1], rows[i]])
    return Tracer(totals, a.is_bool and operation in ("min", "max"))


def _register(operation: str, ufunc: Any, *functions: Any) -> None:
    implements(*functions)(functools.partial(_combine, operation))
    implements((ufunc, "reduce"))(lambda a, axis=0, *, keepdims=False: _combine(operation, a, axis, keepdims=keepdims))
    implements((ufunc, "accumulate"))(lambda a, axis=0: _accumulate(operation, a, axis))


_register("add", np.add, np.sum)
_register("mul", np.multiply, np.prod)
_register("min", np.minimum, np.min, np.amin)
_register("max", np.maximum, np.max, np.amax)
implements(np.cumsum)(functools.partial(_accumulate, "add"))
implements(np.cumprod)(functools.partial(_accumulate, "mul"))


def _count(a: Tracer, axis: Any) -> Any:
    return math.prod(a.shape[each] for each in _axes(axis, a.ndim))


@implements(np.count_nonzero)
def _count_nonzero(a: Tracer, axis: Any = None, *, keepdims: bool = False) -> Tracer:
    return _combine("add", a if a.is_bool else a.astype(bool), axis, keepdims=keepdims)


implements(np.any)(lambda a, axis=None, *, keepdims=False: _count_nonzero(a, axis, keepdims=keepdims) > 0)
implements(np.all)(lambda a, axis=None, *, keepdims=False: _count_nonzero(a == 0, axis, keepdims=keepdims) == 0)


@implements(np.ptp)
def _ptp(a: Tracer, axis: Any = None, *, keepdims: bool = False) -> Any:
    return _combine("max", a, axis, keepdims=keepdims) - _combine("min", a, axis, keepdims=keepdims)


@implements(np.mean)
def _mean(a: Tracer, axis: Any = None, *, keepdims: bool = False) -> Any:
    return _combine("add", a, axis, keepdims=keepdims) / _count(a, axis)


@implements(np.average)
def _average(a: Any, axis: Any = None, weights: Any = None, *, keepdims: bool = False) -> Any:
    a = traced(a)
    if weights is None:
        return _mean(a, axis, keepdims=keepdims)
    weights = traced(weights)
    if weights.ndim != a.ndim:
        if weights.ndim != 1 or not isinstance(axis, int):
            raise ValueError("numpy.average needs weights of the array's shape, or a vector of them and an axis")
        weights = weights[(..., *(None,) * (a.ndim - 1 - normal_axis(axis, a.ndim)))]
    total = functools.partial(_combine, "add", axis=axis, keepdims=keepdims)
    return total(a * weights) / total(traced(np.ones_like(a) * weights))


@implements(np.var)
def _var(a: Tracer, axis: Any = None, *, ddof: int = 0, keepdims: bool = False) -> Any:
    deviations = a - _mean(a, axis, keepdims=True)
    return _combine("add", deviations * deviations, axis, keepdims=keepdims) / (_count(a, axis) - ddof)


@implements(np.std)
def _std(a: Tracer, axis: Any = None, *, ddof: int = 0, keepdims: bool = False) -> Tracer:
    return apply("length_from_square", _var(a, axis, ddof=ddof, keepdims=keepdims))


@implements(np.linalg.norm)
def _norm(x: Tracer, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    x, of_vectors = x.astype(float), len(_axes(axis, x.ndim)) == 1
    if ord is None or ord == (2 if of_vectors else "fro"):
        return apply("length_from_square", _combine("add", x * x, axis, keepdims=keepdims))
    if not of_vectors or isinstance(ord, str):
        raise unsupported(f"numpy.linalg.norm with ord={ord!r} on {len(_axes(axis, x.ndim))} axes")
    if math.isinf(ord):
        return _combine("max" if ord > 0 else "min", abs(x), axis, keepdims=keepdims)
    if ord == 0:
        return _count_nonzero(x, axis, keepdims=keepdims)
    return _combine("add", abs(x) ** ord, axis, keepdims=keepdims) ** (1 / ord)


def _position_of(extreme: str) -> Callable[..., Tracer]:
    def implementation(a: Tracer, axis: int | None = None, *, keepdims: bool = False) -> Tracer:
        if axis is None:
            position = implementation(a if a.ndim == 1 else a.ravel(), 0)
            return traced(position.reshape((1,) * a.ndim)) if keepdims else position
        axis = normal_axis(axis, a.ndim)
        length = a.shape[axis]
        positions = rows_of(length, lambda index: index) if isinstance(length, Tracer) else traced(np.arange(length))
        positions = positions[(..., *(None,) * (a.ndim - 1 - axis))]
        # As in NumPy, the first NaN wins if there is one, and otherwise the first extreme.
        is_extreme = a == _combine(extreme, a, axis, keepdims=True)
        rank = np.where(np.isnan(a), positions - length, np.where(is_extreme, positions, length))
        first = _combine("min", traced(rank), axis, keepdims=keepdims)
        return traced(np.where(first < 0, first + length, first))

    return implementation


implements(np.argmin)(_position_of("min"))
implements(np.argmax)(_position_of("max"))


@implements(np.trace)
def _trace(a: Tracer, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Any:
    if isinstance(a, Rows):
        return map_rows(lambda row: _trace(row, offset, later_axis(axis1, a.ndim), later_axis(axis2, a.ndim)), a)
    return np.sum(np.diagonal(a, offset, axis1, axis2), -1)


@implements(np.diff)
def _diff(a: Tracer, n: int = 1, axis: int = -1) -> Tracer:
    before = (slice(None),) * normal_axis(axis, a.ndim)
    if a.has_named_size and not before:
        raise NamedSizeError
    for _ in range(n):
        later, earlier = a[(*before, slice(1, None))], a[(*before, slice(None, -1))]
        a = later != earlier if a.is_bool else later - earlier
    return a

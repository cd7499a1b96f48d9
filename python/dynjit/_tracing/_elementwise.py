"""NumPy's ufuncs, and its other functions of each element."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from dynjit._tracing._errors import unsupported
from dynjit._tracing._rows import Rows, map_rows
from dynjit._tracing._tracer import IMPLEMENTATIONS, Tracer, apply, implements, traced

# From NumPy's name to the native one, where they differ.
_RENAMED = {
    "multiply": "mul",
    "divide": "div",
    "negative": "negate",
    "absolute": "abs",
    "fabs": "abs",
    "minimum": "min",
    "maximum": "max",
    "power": "pow",
    "float_power": "pow",
    "remainder": "mod",
    **{f"arc{name}": f"a{name}" for name in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")},
}
_ARITHMETIC = (
    *("add", "subtract", "floor_divide", "fmod", "sign", "copysign", "floor", "ceil", "trunc", "rint"),
    *("square", "sqrt", "cbrt", "hypot", "exp", "expm1", "log", "log1p", "log2", "log10", "logaddexp"),
    *("sin", "cos", "tan", "sinh", "cosh", "tanh", *_RENAMED),
)
_TESTS = (
    *("less", "less_equal", "greater", "greater_equal", "equal", "not_equal", "isnan", "isinf", "isfinite"),
    *("logical_not", "logical_and", "logical_or", "logical_xor"),
)
# What these do when all their operands are bools, as in NumPy. On 0 and 1, `and` is a minimum.
_ON_BOOLS = {
    **dict.fromkeys(("multiply", "minimum", "logical_and", "bitwise_and"), "min"),
    **dict.fromkeys(("add", "maximum", "logical_or", "bitwise_or"), "max"),
    "bitwise_xor": "not_equal",
    "invert": "logical_not",
    "absolute": "abs",
}


def _ufunc(name: str) -> Callable[..., Tracer]:
    on_bools, is_test = _ON_BOOLS.get(name), name in _TESTS
    on_numbers = _RENAMED.get(name, name) if is_test or name in _ARITHMETIC else None

    def implementation(*operands: Tracer) -> Tracer:
        if on_bools and operands[0].is_bool and operands[-1].is_bool:
            return apply(on_bools, *operands, is_bool=True)
        if on_numbers is None:
            raise TypeError(
                f"numpy.{name} (&, |, ^ or ~) works only on traced bools, since traced integers are floats. Compare "
                "first, as in (mask != 0) & (x > 0), or use % and // for the bits of a number."
            )
        return apply(on_numbers, *operands, is_bool=is_test)

    return implementation


def _outer(ufunc: Any, a: Tracer, b: Tracer) -> Any:
    return ufunc(a[(..., *(None,) * b.ndim)], b)


for _name in (*_ARITHMETIC, *_TESTS, *_ON_BOOLS):
    _numpy_ufunc = getattr(np, _name)
    IMPLEMENTATIONS[_numpy_ufunc] = _ufunc(_name)
    IMPLEMENTATIONS[_numpy_ufunc, "outer"] = functools.partial(_outer, _numpy_ufunc)

implements(np.positive, np.conjugate, np.real)(lambda x: x * 1.0)
implements(np.reciprocal)(lambda x: 1 / x)
implements(np.exp2)(lambda x: np.exp(math.log(2) * x))
implements(np.deg2rad, np.radians)(lambda x: x * (math.pi / 180))
implements(np.rad2deg, np.degrees)(lambda x: x * (180 / math.pi))
implements(np.divmod)(lambda a, b: (a // b, a % b))
implements(np.fmin)(lambda a, b: np.where((a < b) | np.isnan(b), a, b))
implements(np.fmax)(lambda a, b: np.where((a > b) | np.isnan(b), a, b))
implements(np.heaviside)(lambda x, at_zero: np.where(x == 0, at_zero, x > 0))
implements("astype")(lambda x, dtype, copy=True: x.astype(dtype))


@implements(np.where)
def where(condition: Any, x: Any, y: Any) -> Tracer:
    x, y = traced(x), traced(y)
    return apply("choose", traced(condition), x, y, is_bool=x.is_bool and y.is_bool)


@implements(np.select)
def _select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    for condition, choice in reversed(list(zip(condlist, choicelist, strict=True))):
        default = where(condition, choice, default)
    return default


@implements(np.clip)
def _clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    low, high, clipped = min if a_min is None else a_min, max if a_max is None else a_max, traced(a) * 1.0
    clipped = clipped if low is None else np.maximum(clipped, low)
    return clipped if high is None else np.minimum(clipped, high)


@implements(np.round, np.around)
def _round(a: Tracer, decimals: int = 0) -> Any:
    return np.rint(a * 10.0**decimals) / 10.0**decimals


@implements(np.nan_to_num)
def _nan_to_num(x: Tracer, *, nan: Any = 0.0, posinf: Any = None, neginf: Any = None) -> Any:
    largest = float(np.finfo(np.float32).max)  # Finite in either precision.
    infinite = where(x > 0, largest if posinf is None else posinf, -largest if neginf is None else neginf)
    return where(np.isfinite(x), x, where(np.isnan(x), nan, infinite))


@implements(np.isclose)
def _isclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8) -> Any:
    a, b = traced(a), traced(b)
    return (np.abs(a - b) <= atol + rtol * np.abs(b)) & np.isfinite(b) | (a == b)


implements(np.allclose)(lambda a, b, rtol=1e-5, atol=1e-8: np.all(_isclose(a, b, rtol, atol)))


@implements(np.sinc)
def _sinc(x: Tracer) -> Any:
    angle = math.pi * x
    # Near 0 the quotient's derivatives cancel, and the series is exact to rounding.
    is_near = np.abs(angle) < 0.5
    safe = where(is_near, 1.0, angle)
    series = _polyval([(-1) ** k / math.factorial(2 * k + 1) for k in range(7, -1, -1)], where(is_near, angle, 0) ** 2)
    return where(is_near, series, np.sin(safe) / safe)


@implements(np.polyval)
def _polyval(p: Any, x: Any) -> Any:
    x = traced(x)
    return functools.reduce(lambda value, coefficient: value * x + coefficient, traced(p), np.zeros_like(x, float))


@implements(np.interp)
def _interp(x: Any, xp: Any, fp: Any) -> Any:
    x, xp, fp = traced(x), traced(xp), traced(fp)
    if xp.ndim != 1 or xp.bits.shape != fp.bits.shape or len(xp) < 2:
        raise ValueError(
            f"numpy.interp needs two vectors of one length from 2 up, not shapes {xp.shape} and {fp.shape}"
        )
    if isinstance(x, Rows):
        return map_rows(_interp, x, xp, fp)
    x = np.clip(x, xp[0], xp[-1])
    left = np.sum(x[..., None] >= xp[1:-1], axis=-1)
    return fp[left] + (x - xp[left]) * (np.diff(fp) / np.diff(xp))[left]


@implements(np.linspace)
def _linspace(start: Any, stop: Any, num: int = 50, endpoint: bool = True) -> Any:
    start, stop = traced(start), traced(stop)
    shares = np.linspace(0, 1, num, endpoint).reshape(-1, *(1,) * max(start.ndim, stop.ndim))
    return (1 - shares) * start + shares * stop


@implements(np.full_like)
def _full_like(a: Tracer, fill_value: Any, dtype: Any = None, *, shape: Any = None) -> Any:
    if dtype is not None and np.dtype(dtype).kind not in "biuf":
        raise unsupported(f"an array of {np.dtype(dtype)}")
    value = traced(fill_value).astype(a.dtype if dtype is None else dtype)
    return np.copy(np.broadcast_to(value, a.shape if shape is None else shape))


implements(np.zeros_like, np.empty_like)(lambda a, dtype=None, *, shape=None: _full_like(a, 0, dtype, shape=shape))
implements(np.ones_like)(lambda a, dtype=None, *, shape=None: _full_like(a, 1, dtype, shape=shape))

"""What a body needs that NumPy has no hook for. Each works on plain arrays too."""

from collections.abc import Callable
from typing import Any

import numpy as np

from dynjit import _native
from dynjit._tracing._rows import rows_of
from dynjit._tracing._scope import is_running
from dynjit._tracing._structure import flatten
from dynjit._tracing._tracer import Tracer, apply, is_traced, traced


class _Table(np.ndarray[Any, Any]):
    """A plain array that a later trace can index by a traced value."""

    def __getitem__(self, index: Any) -> Any:
        return traced(np.array(self))[index] if is_traced(index) else super().__getitem__(index)

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return np.asarray(array)[()]


def asarray(values: Any) -> Any:
    """A copy of an array, or of nested lists of numbers and traced values, that a traced function can treat as its own.

    It can be indexed by a traced integer, and if it is made in the body, be assigned traced values. Outside a trace it
    is a NumPy array.
    """
    return np.copy(traced(values)) if is_running() or is_traced(values) else np.array(values).view(_Table)


def stop_gradient(x: Any) -> Any:
    """The same array, or tuple or dict of them, with a derivative of zero. Plain arrays are returned as they are."""
    leaves, structure = flatten(x)
    return structure.rebuild(
        apply("stop_gradient", traced(leaf), is_bool=traced(leaf).is_bool) if is_traced(leaf) else leaf
        for leaf in leaves
    )


def random_uniform(seed: Any, counter: Any, shape: Any = ()) -> Any:
    """Numbers between 0 and 1 that depend only on two whole numbers, and are the same on every executor.

    Give each sample its own seed, as an argument, and each draw its own counter, such as a loop's index.
    """
    return _draw(_native.random_uniform, seed, counter, shape)


def random_normal(seed: Any, counter: Any, shape: Any = ()) -> Any:
    """Like `random_uniform`, with mean 0 and variance 1."""
    return _draw(_native.random_normal, seed, counter, shape)


def _draw(function: Callable[..., Any], seed: Any, counter: Any, shape: Any) -> Any:
    seed, counter = traced(seed), traced(counter)
    if seed.ndim or counter.ndim:
        raise ValueError(
            f"{function.__name__}: the seed and the counter must be single numbers, but have the shapes {seed.shape} "
            f"and {counter.shape}; ask for several values with the shape"
        )
    sizes = list(shape) if isinstance(shape, tuple | list) else [shape]
    length = sizes.pop(0) if sizes and getattr(sizes[0], "named_size", None) else None
    sizes = [size.__index__() for size in sizes]
    if min(sizes, default=0) < 0:
        raise ValueError(f"{function.__name__}: the shape {shape} has a negative size")

    def row_at(index: Tracer) -> Tracer:
        return Tracer(function(seed.bits, counter.bits, sizes, index.bits))

    if length is not None:
        return rows_of(length, row_at)
    return row_at(traced(0)) if is_running() else row_at(traced(0)).bits[()]

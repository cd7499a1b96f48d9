"""Sending a call to the framework of its arrays. No framework is imported before the user has done so."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from dynjit import _arrays, _masks, _runnable, _tracing
from dynjit._runnable import Runnable

_NUMPY = _arrays.Framework()
# Where a call goes whose first value has one of these types. It spares the search of `evaluate`.
_by_first_type: dict[type, Callable[[Runnable, Sequence[Any], Any], Sequence[Any]]] = {}


class Dispatched(Runnable):
    """A kernel that can be called with the arrays of any framework, or in a trace."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._token = _runnable.new_token(self)

    def __call__(self, /, *arrays: Any, out: Any = None, **named: Any) -> Any:
        """Takes `inputs` by position or name. Returns the only output, or a named tuple of several."""
        if in_torch_compile():
            return add_to_torch_graph(self._token, "__call__", arrays, {**named, "out": out})
        if named or len(arrays) != len(self.inputs):
            arrays = self._in_order(arrays, named)
        compute = _by_first_type.get(type(arrays[0]))
        if compute is None:
            dtype = arrays[0].dtype if type(arrays[0]) is np.ndarray else _dtype_for_numpy(arrays)
            if dtype is not None and (short_way := self._numpy_calls.get(dtype)):
                result = short_way(arrays, out)
                if result is not None:
                    return result
            compute = evaluate
        results = compute(self, arrays, out)
        return results[0] if len(results) == 1 else tuple.__new__(self._outputs_type, results)

    def _in_order(self, arrays: Sequence[Any], named: Mapping[str, Any]) -> tuple[Any, ...]:
        names = self._input_names
        rest = names[len(arrays) :]
        if tuple(named) == rest and len(arrays) <= len(names):
            return (*arrays, *named.values())
        if rest and named.keys() == set(rest):
            return (*arrays, *[named[name] for name in rest])
        problems = [
            *(
                f"{name} is given twice" if name in names else f"it has no input {name}"
                for name in named
                if name not in rest
            ),
            *(f"{name} is missing" for name in rest if name not in named),
            *([f"{len(arrays)} were given"] if len(arrays) > len(names) else []),
        ]
        raise TypeError(f"{self.algorithm} takes {', '.join(names)}; {problems[0]}")


def _dtype_for_numpy(values: Sequence[Any]) -> np.dtype[Any] | None:
    """That of the first array, unless it is another framework's."""
    for value in values:
        if not isinstance(value, _arrays.UNTYPED):
            return value.dtype if type(value) is np.ndarray else None
    return np.dtype(np.float64)


def in_torch_compile() -> bool:
    return "torch._dynamo" in sys.modules and sys.modules["torch"].compiler.is_dynamo_compiling()


def add_to_torch_graph(token: str, method: str, arrays: tuple[Any, ...], named: dict[str, Any]) -> Any:
    from dynjit._torch import call_in_graph

    return call_in_graph(token, method, *arrays, **named)


def _has_instance(values: Sequence[Any], module: str, kind: str) -> bool:
    array_type = getattr(sys.modules.get(module), kind, None)
    return array_type is not None and any(isinstance(value, array_type) for value in values)


def evaluate(kernel: Runnable, values: Sequence[Any], out: Any) -> Sequence[Any]:
    if any(map(_tracing.is_traced, values)):
        return _in_trace(kernel, values, out)
    if _has_instance(values, "torch", "Tensor"):
        from dynjit import _torch

        _by_first_type.update(dict.fromkeys(_torch.PLAIN_TYPES, _torch.evaluate))
        return _torch.evaluate(kernel, values, out)
    if _has_instance(values, "jax", "Array"):
        from dynjit import _jax

        return _jax.evaluate(kernel, values, out)
    return (_on_cupy if _has_instance(values, "cupy", "ndarray") else _on_numpy)(kernel, values, out)


def _in_trace(kernel: Runnable, values: Sequence[Any], out: Any) -> Sequence[Any]:
    if out is not None:
        raise TypeError(f"{kernel.algorithm}: out cannot be used with traced values; take what the call returns")
    return _tracing.call(kernel._function, values)


def _on_cupy(kernel: Runnable, values: Sequence[Any], out: Any) -> Sequence[Any]:
    cupy = _arrays.CuPy()
    arrays = _arrays.as_arrays(kernel, values, cupy)
    targets = () if out is None else _arrays.checked_out(kernel, out, arrays, cupy)
    return _arrays.compute_shortly(kernel, arrays, cupy, targets) or _arrays.compute(kernel, arrays, cupy, targets)


def _on_numpy(kernel: Runnable, values: Sequence[Any], out: Any) -> Sequence[Any]:
    given = _arrays.listed(out)
    has_masks = any(map(_masks.is_masked_array, (*values, *given)))
    arrays = _arrays.as_arrays(kernel, _masks.without_masks(kernel, values, given) if has_masks else values, _NUMPY)
    targets = [] if out is None else list(map(np.asarray, _arrays.checked_out(kernel, out, arrays, _NUMPY)))
    results = _arrays.compute(kernel, arrays, _NUMPY, targets)
    if not has_masks:
        return given or results
    results = given or [np.ma.asarray(result) for result in results]
    _masks.pass_on(kernel, values, results)
    return results

"""Sending a call to the framework of its arrays. No framework is imported before the user has done so."""

from __future__ import annotations

import itertools
import sys
import weakref
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from dynjit import _arrays, _masks

if TYPE_CHECKING:
    from dynjit._kernel import Kernel

_NUMPY = _arrays.Framework()
_tokens = itertools.count()
# Models and kernels by token. A graph of torch.compile can hold a string, but not an object.
owners: weakref.WeakValueDictionary[str, Any] = weakref.WeakValueDictionary()
# Where a call goes whose first value has one of these types. It spares the search of `evaluate`.
by_first_type: dict[type, Callable[[Kernel, Sequence[Any], Any], Sequence[Any]]] = {}


def new_token(owner: object) -> str:
    token = str(next(_tokens))
    owners[token] = owner
    return token


def in_torch_compile() -> bool:
    return "torch._dynamo" in sys.modules and sys.modules["torch"].compiler.is_dynamo_compiling()


def add_to_torch_graph(token: str, method: str, arrays: tuple[Any, ...], named: dict[str, Any]) -> Any:
    from dynjit.torch import _call_in_graph

    return _call_in_graph(token, method, *arrays, **named)


def _has_instance(values: Sequence[Any], module: str, kind: str) -> bool:
    array_type = getattr(sys.modules.get(module), kind, None)
    return array_type is not None and any(isinstance(value, array_type) for value in values)


def evaluate(kernel: Kernel, values: Sequence[Any], out: Any) -> Sequence[Any]:
    if _has_instance(values, "torch", "Tensor"):
        from dynjit import torch

        return torch._evaluate(kernel, values, out)
    if _has_instance(values, "jax", "Array"):
        from dynjit import jax

        return jax._evaluate(kernel, values, out)
    return (_on_cupy if _has_instance(values, "cupy", "ndarray") else _on_numpy)(kernel, values, out)


def _on_cupy(kernel: Kernel, values: Sequence[Any], out: Any) -> Sequence[Any]:
    cupy = _arrays.CuPy()
    arrays = _arrays.as_arrays(kernel, values, cupy)
    targets = () if out is None else _arrays.checked_out(kernel, out, arrays, cupy)
    return _arrays.compute_shortly(kernel, arrays, cupy, targets) or _arrays.compute(kernel, arrays, cupy, targets)


def _on_numpy(kernel: Kernel, values: Sequence[Any], out: Any) -> Sequence[Any]:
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

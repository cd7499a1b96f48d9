"""Sending a call to the framework of its arrays. No framework is imported before the user has done so."""

from __future__ import annotations

import itertools
import sys
import weakref
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from dynjit import _arrays

if TYPE_CHECKING:
    from dynjit._kernel import Kernel

_NUMPY = _arrays.Framework()
_tokens = itertools.count()
# Models and kernels by token. A graph of torch.compile can hold a string, but not an object.
owners: weakref.WeakValueDictionary[str, Any] = weakref.WeakValueDictionary()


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
    return _arrays.evaluate(kernel, values, out, _arrays.CuPy() if _has_instance(values, "cupy", "ndarray") else _NUMPY)

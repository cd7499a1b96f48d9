"""Kernels as the PyTorch operator `torch.ops.dynjit.evaluate`, with derivatives by the `_vjp` and `_jvp` kernels.

A model's methods come here by themselves when they are given tensors.
"""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd import forward_ad
from torch.utils.dlpack import to_dlpack  # type: ignore[attr-defined]

from dynjit import _arrays, _dispatch, _kernel
from dynjit._kernel import Kernel
from dynjit._shapes import aligned_for_vmap, find_extents

__all__ = ["Module"]

# A compiled graph names its kernels only by key, and may outlive the model.
_traced: set[Kernel] = set()

# Other types stand for tensors while a function is traced, and have no memory.
_PLAIN_TYPES = frozenset((Tensor, torch.nn.Parameter))
_NUMBER_TYPES = frozenset((float, int, np.float32, np.float64))
_DTYPE_NAMES = {torch.float32: "float32", torch.float64: "float64"}


class Module(torch.nn.Module):
    """A kernel as a layer. The inputs given here are its own: parameters if they are `Parameter`s, else buffers."""

    def __init__(self, kernel: Kernel, **inputs: Tensor) -> None:
        super().__init__()
        self.kernel = kernel
        self._own = tuple(inputs)
        for name, tensor in inputs.items():
            if name not in (info.name for info in kernel.inputs):
                raise TypeError(f"{kernel!r} has no input {name}")
            if isinstance(tensor, torch.nn.Parameter):
                self.register_parameter(name, tensor)
            else:
                self.register_buffer(name, tensor)

    def forward(self, *arrays: Any, **named: Any) -> Any:
        return self.kernel(*arrays, **named, **{name: getattr(self, name) for name in self._own})


class _Torch(_arrays.Framework):
    name = "PyTorch"
    module = torch

    def owns(self, value: Any) -> bool:
        return isinstance(value, Tensor) and value.layout == torch.strided

    def adopted(self, value: Any) -> Any:
        return value

    def from_untyped(self, value: Any, like: Tensor) -> Tensor:
        if isinstance(value, list | tuple):
            return torch.tensor(_arrays.numeric(value), dtype=like.dtype, device=like.device)
        return like.new_full((), value)  # Unlike a copy from the host, this does not wait for the GPU.

    def dtype(self, array: Tensor) -> str:
        return _DTYPE_NAMES.get(array.dtype) or str(array.dtype).removeprefix("torch.")

    def device(self, array: Tensor) -> str:
        return "cpu" if array.is_cpu else str(array.device)

    def stream(self, array: Tensor) -> int:
        return int(torch.cuda.current_stream(array.device).cuda_stream)

    def allocator(self, like: Tensor) -> Callable[[Sequence[int]], Tensor]:
        return like.new_empty

    def packed_copy(self, array: Tensor) -> Tensor:
        return array.clone(memory_format=torch.contiguous_format)

    def address(self, array: Tensor) -> int:
        return array.data_ptr()

    def byte_strides(self, array: Tensor) -> Sequence[int]:
        return [stride * array.itemsize for stride in array.stride()]

    def is_writable(self, array: Tensor) -> bool:
        return True

    exported: Any = staticmethod(to_dlpack)


_TORCH = _Torch()


# Defined by its parts, since `torch.library.custom_op` would take longer than a batch of hundreds in every call.
_library: Any = torch.library.Library("dynjit", "FRAGMENT")  # type: ignore[no-untyped-call]
_library.define("evaluate(str key, Tensor[] inputs) -> Tensor[]", tags=(torch.Tag.pt2_compliant_tag,))
_operator = torch.ops.dynjit.evaluate.default


def _outputs(key: str, inputs: list[Tensor]) -> list[Tensor]:
    kernel = _kernel.by_key[key]
    shortly = _arrays.compute_shortly(kernel, inputs, _TORCH)
    return shortly or _arrays.compute(kernel, _arrays.as_arrays(kernel, inputs, _TORCH), _TORCH)


def _empty_outputs(key: str, inputs: list[Tensor]) -> list[Tensor]:
    kernel = _kernel.by_key[key]
    _traced.add(kernel)
    extents = find_extents(kernel.algorithm, kernel.inputs, _arrays.as_arrays(kernel, inputs, _TORCH))
    return [inputs[0].new_empty(extents.shape(info)) for info in kernel.outputs]


def _unrecorded(kernel: Kernel, inputs: Sequence[Tensor]) -> tuple[Tensor, ...]:
    with torch._C._AutoDispatchBelowAutograd():
        return tuple(_operator(kernel._key, inputs))


def _apply(kernel: Kernel, inputs: Sequence[Tensor]) -> Sequence[Tensor]:
    """By the quickest of three ways that records what is needed."""
    outputs: Sequence[Tensor]
    if torch._C._are_functorch_transforms_active():
        outputs = _Transformable.apply(kernel, *inputs)  # type: ignore[no-untyped-call]
    elif forward_ad._current_level >= 0 or (torch.is_grad_enabled() and torch._C._any_requires_grad(*inputs)):
        outputs = _Recorded.apply(kernel, *inputs)  # type: ignore[no-untyped-call]
    else:
        outputs = _unrecorded(kernel, inputs)
    return outputs


def _remember(ctx: Any, kernel: Kernel, inputs: Sequence[Tensor]) -> None:
    ctx.kernel = kernel
    ctx.save_for_backward(*inputs)
    ctx.save_for_forward(*inputs)
    ctx.set_materialize_grads(False)


def _summed_to(rows: Tensor, shape: torch.Size) -> Tensor:
    return rows if rows.shape == shape else rows.sum_to_size(shape)


class _Recorded(torch.autograd.Function):
    """The operator's derivatives. Those registered on an operator itself serve neither torch.func nor forward mode."""

    @staticmethod
    def forward(ctx: Any, kernel: Kernel, *inputs: Tensor) -> tuple[Tensor, ...]:
        _remember(ctx, kernel, inputs)
        return _unrecorded(kernel, inputs)

    @staticmethod
    def backward(ctx: Any, *y_bars: Tensor | None) -> tuple[Tensor | None, ...]:
        inputs = ctx.saved_tensors
        if all(y_bar is None for y_bar in y_bars):
            return (None,) * (1 + len(inputs))
        vjp, used = ctx.kernel._vjp(y_bars)
        rows = zip(inputs, _apply(vjp, (*inputs, *used)), ctx.needs_input_grad[1:], strict=True)
        return None, *[_summed_to(x_bar, x.shape) if needed else None for x, x_bar, needed in rows]

    @staticmethod
    def jvp(ctx: Any, _: None, *x_dots: Tensor | None) -> tuple[Tensor, ...]:
        rows = zip(ctx.kernel.inputs, ctx.saved_tensors, x_dots, strict=True)
        tangents = [x.new_zeros(x.shape[x.ndim - len(info.shape) :]) if dot is None else dot for info, x, dot in rows]
        return tuple(_apply(ctx.kernel._jvp(), (*ctx.saved_tensors, *tangents)))


class _Transformable(_Recorded):
    """The form that torch.func needs, which takes longer to call."""

    @staticmethod
    def forward(kernel: Kernel, *inputs: Tensor) -> tuple[Tensor, ...]:  # type: ignore[override]
        return _unrecorded(kernel, inputs)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        _remember(ctx, inputs[0], inputs[1:])

    @staticmethod
    def vmap(info: Any, axes: Sequence[int | None], kernel: Kernel, *inputs: Tensor) -> tuple[Any, Any]:
        outputs = tuple(_apply(kernel, _aligned(kernel, inputs, axes[1:])))
        return outputs, (0,) * len(outputs)


# `apply` would work the signature out again in every call, which takes longer than a small batch.
_Transformable.forward.__signature__ = inspect.signature(_Transformable.forward)  # type: ignore[attr-defined]


def _aligned(kernel: Kernel, inputs: Sequence[Tensor], axes: Sequence[int | None]) -> list[Tensor]:
    moved = [x if axis is None else x.movedim(axis, 0) for x, axis in zip(inputs, axes, strict=True)]
    return aligned_for_vmap(kernel.inputs, moved, [axis is not None for axis in axes])


def _map_operator(info: Any, axes: Sequence[Any], key: str, inputs: list[Tensor]) -> tuple[Any, Any]:
    outputs = _operator(key, _aligned(_kernel.by_key[key], inputs, axes[1]))
    return outputs, [0] * len(outputs)


def _map_for_autograd(key: str, inputs: list[Tensor]) -> list[Tensor]:
    """For the older vmap behind `vectorize=True` and `is_grads_batched=True`, whose levels count from 1."""
    kernel, levels = _kernel.by_key[key], 0
    while any(map(torch._C._functorch.is_legacy_batchedtensor, inputs)):
        levels += 1
        # A tensor that is not mapped at this level gets an axis of 1.
        inputs = _aligned(kernel, [torch._remove_batch_dim(x, levels, 1, 0) for x in inputs], [0] * len(inputs))
    outputs = list(_unrecorded(kernel, inputs))
    for level in range(levels, 0, -1):
        outputs = [y[0] if y.shape[0] == 1 else torch._add_batch_dim(y, 0, level) for y in outputs]
    return outputs


_library.impl("evaluate", _outputs, "CompositeExplicitAutograd")
_library.impl("evaluate", lambda key, inputs: list(_apply(_kernel.by_key[key], inputs)), "Autograd")
_library.impl("evaluate", _map_for_autograd, "Batched")
torch.library.register_fake(_operator, _empty_outputs, lib=_library)
torch.library.register_vmap(_operator, _map_operator, lib=_library)


def _as_tensors(kernel: Kernel, values: Sequence[Any]) -> Sequence[Tensor]:
    """The operator checks plain tensors itself, but under vmap it no longer sees the shapes of one call."""
    like = values[0]
    if type(like) in _PLAIN_TYPES and not torch._C._are_functorch_transforms_active():
        inputs = [like.new_full((), x) if type(x) in _NUMBER_TYPES else x for x in values]
        if _PLAIN_TYPES.issuperset(map(type, inputs)):
            return inputs
    inputs = _arrays.as_arrays(kernel, values, _TORCH)
    find_extents(kernel.algorithm, kernel.inputs, inputs)
    return inputs


def _evaluate(kernel: Kernel, values: Sequence[Any], out: Any) -> Sequence[Tensor]:
    inputs = _as_tensors(kernel, values)
    return _apply(kernel, inputs) if out is None else _fill(kernel, inputs, out)


def _fill(kernel: Kernel, inputs: Sequence[Tensor], out: Any) -> Sequence[Tensor]:
    def checked_targets() -> list[Tensor]:
        return _arrays.checked_out(kernel, out, _arrays.as_arrays(kernel, inputs, _TORCH), _TORCH)

    targets = _arrays.listed(out)
    if not targets or not _PLAIN_TYPES.issuperset(map(type, targets)):
        checked_targets()
    if torch.is_grad_enabled() and torch._C._any_requires_grad(*inputs, *targets):
        raise ValueError(f"{kernel.algorithm}: out cannot record gradients; leave it out, or use torch.no_grad()")
    if not _PLAIN_TYPES.issuperset(map(type, inputs)):
        return [target.copy_(result) for target, result in zip(checked_targets(), _apply(kernel, inputs), strict=True)]
    inputs = [tensor.resolve_neg() if tensor.is_neg() else tensor for tensor in inputs]
    if not _arrays.compute_shortly(kernel, inputs, _TORCH, targets):
        _arrays.compute(kernel, inputs, _TORCH, checked_targets())
    torch.autograd.graph.increment_version(targets)
    return targets


_dispatch.by_first_type.update(dict.fromkeys(_PLAIN_TYPES, _evaluate))


@torch.compiler.allow_in_graph  # type: ignore[untyped-decorator]
def _call_in_graph(token: str, method: str, *arrays: Any, **named: Any) -> Any:
    """torch.compile runs this on fake tensors, where it could not read the bytecode of a call into the extension."""
    return getattr(_dispatch.owners[token], method)(*arrays, **named)

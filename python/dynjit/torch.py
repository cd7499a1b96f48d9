"""Kernels as the PyTorch operator `torch.ops.dynjit.evaluate`, with derivatives by the `_vjp` and `_jvp` kernels.

A model's methods come here by themselves when they are given tensors.
"""

import inspect
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.utils.dlpack import to_dlpack  # type: ignore[attr-defined]

from dynjit import _arrays, _dispatch, _kernel
from dynjit._kernel import Kernel
from dynjit._shapes import aligned_for_vmap, find_extents

__all__ = ["Module"]

# A compiled graph names its kernels only by key, and may outlive the model.
_traced: set[Kernel] = set()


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
        return str(array.dtype).removeprefix("torch.")

    def device(self, array: Tensor) -> str:
        return str(array.device)

    def stream(self, array: Tensor) -> int:
        return int(torch.cuda.current_stream(array.device).cuda_stream)

    def empty(self, shape: Sequence[int], like: Tensor) -> Tensor:
        return like.new_empty(shape)

    def packed_copy(self, array: Tensor) -> Tensor:
        return array.clone(memory_format=torch.contiguous_format)

    def address(self, array: Tensor) -> int:
        return array.data_ptr()

    def byte_strides(self, array: Tensor) -> Sequence[int]:
        return [stride * array.itemsize for stride in array.stride()]

    def is_writable(self, array: Tensor) -> bool:
        return True

    def exported(self, array: Tensor) -> Any:
        return to_dlpack(array.detach())


_TORCH = _Torch()


@torch.library.custom_op("dynjit::evaluate", mutates_args=())
def _operator(key: str, inputs: list[Tensor]) -> list[Tensor]:
    return _arrays.compute(_kernel.by_key[key], inputs, _TORCH)


@_operator.register_fake
def _empty_outputs(key: str, inputs: list[Tensor]) -> list[Tensor]:
    kernel = _kernel.by_key[key]
    _traced.add(kernel)
    extents = find_extents(kernel.algorithm, kernel.inputs, inputs)
    return [inputs[0].new_empty(extents.shape(info)) for info in kernel.outputs]


def _apply(kernel: Kernel, inputs: Sequence[Tensor]) -> tuple[Tensor, ...]:
    return tuple(_Evaluate.apply(kernel, *inputs))  # type: ignore[no-untyped-call]


class _Evaluate(torch.autograd.Function):
    """The operator's derivatives. Those registered on an operator itself serve neither torch.func nor forward mode."""

    @staticmethod
    def forward(kernel: Kernel, *inputs: Tensor) -> tuple[Tensor, ...]:
        return tuple(_operator(kernel._key, list(inputs)))

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        ctx.kernel, *tensors = inputs
        ctx.save_for_backward(*tensors)
        ctx.save_for_forward(*tensors)

    @staticmethod
    def backward(ctx: Any, *y_bars: Tensor) -> tuple[Tensor | None, ...]:
        inputs = ctx.saved_tensors
        x_bars = _apply(ctx.kernel._derivative("vjp"), ctx.kernel._vjp_inputs(inputs, y_bars, inputs[0].new_zeros))
        rows = zip(inputs, x_bars, ctx.needs_input_grad[1:], strict=True)
        return None, *(x_bar.sum_to_size(x.shape) if needed else None for x, x_bar, needed in rows)

    @staticmethod
    def jvp(ctx: Any, _: None, *x_dots: Tensor) -> tuple[Tensor, ...]:
        return _apply(ctx.kernel._derivative("jvp"), (*ctx.saved_tensors, *x_dots))

    @staticmethod
    def vmap(info: Any, axes: Sequence[int | None], kernel: Kernel, *inputs: Tensor) -> tuple[Any, Any]:
        outputs = _apply(kernel, _aligned(kernel, inputs, axes[1:]))
        return outputs, (0,) * len(outputs)


# `apply` would work the signature out again in every call, which takes longer than a small batch.
_Evaluate.forward.__signature__ = inspect.signature(_Evaluate.forward)  # type: ignore[attr-defined]


def _aligned(kernel: Kernel, inputs: Sequence[Tensor], axes: Sequence[int | None]) -> list[Tensor]:
    moved = [x if axis is None else x.movedim(axis, 0) for x, axis in zip(inputs, axes, strict=True)]
    return aligned_for_vmap(kernel.inputs, moved, [axis is not None for axis in axes])


@_operator.register_vmap
def _map_operator(info: Any, axes: Sequence[Any], key: str, inputs: list[Tensor]) -> tuple[Any, Any]:
    outputs = _operator(key, _aligned(_kernel.by_key[key], inputs, axes[1]))
    return outputs, [0] * len(outputs)


def _evaluate(kernel: Kernel, values: Sequence[Any], out: Any) -> Sequence[Tensor]:
    inputs = _arrays.as_arrays(kernel, values, _TORCH)
    find_extents(kernel.algorithm, kernel.inputs, inputs)  # Here, so that under vmap it sees the shapes of one call.
    if out is None:
        return _apply(kernel, inputs)

    targets = _arrays.checked_out(kernel, out, inputs, _TORCH)
    if torch.is_grad_enabled() and any(tensor.requires_grad for tensor in (*inputs, *targets)):
        raise ValueError(f"{kernel.algorithm}: out cannot record gradients; leave it out, or use torch.no_grad()")
    if any(type(tensor) not in (Tensor, torch.nn.Parameter) for tensor in inputs):  # Traced tensors have no memory.
        return [target.copy_(result) for target, result in zip(targets, _apply(kernel, inputs), strict=True)]
    _arrays.compute(kernel, [tensor.resolve_neg() for tensor in inputs], _TORCH, targets)
    for target in targets:
        torch.autograd.graph.increment_version(target)
    return targets


@torch.compiler.allow_in_graph  # type: ignore[untyped-decorator]
def _call_in_graph(token: str, method: str, *arrays: Any, **named: Any) -> Any:
    """torch.compile runs this on fake tensors, where it could not read the bytecode of a call into the extension."""
    return getattr(_dispatch.owners[token], method)(*arrays, **named)

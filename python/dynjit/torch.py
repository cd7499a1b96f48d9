"""Kernels and functions as PyTorch layers. They need nothing from here to be called with tensors."""

from typing import Any

import torch
from torch import Tensor

from dynjit import _torch  # noqa: F401 (An exported program needs the operator that this defines.)
from dynjit._function import Function
from dynjit._kernel import Kernel

__all__ = ["Module"]


class Module(torch.nn.Module):
    """A kernel or function as a layer. The inputs given here are its own: parameters if `Parameter`s, else buffers."""

    def __init__(self, kernel: Kernel | Function, **inputs: Tensor) -> None:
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

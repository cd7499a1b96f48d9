"""A traced function with its options, as a kernel: it takes and gives a flat list of arrays."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import Any

from dynjit import _native, _options, _runnable
from dynjit._dispatch import Dispatched
from dynjit._runnable import Derivative, Mode, Positions, Runnable


def find_or_make(function: _native.Function, options: Mapping[str, Any]) -> FunctionKernel:
    """Equal functions share their kernels. The identity ignores names, but keywords and messages need them."""
    names = [array.name for array in (*function.inputs(), *function.outputs())]
    key = _runnable.key_of(function.identity(), function.name(), names, function.size_names(), options)
    kernel: FunctionKernel = _runnable.by_key.get(key) or _runnable.by_key.setdefault(
        key, FunctionKernel(function, options, key)
    )
    return kernel


def differentiated(primal: Runnable, mode: Mode, inputs: Positions, outputs: Positions) -> Derivative:
    """Exactly the part that is asked for, made by the compiler's own differentiation."""
    transform = primal._function.jvp if mode == "jvp" else primal._function.vjp
    function = transform([primal._input_names[i] for i in inputs], [primal._output_names[i] for i in outputs])
    return Derivative(find_or_make(function, primal._options), primal, mode, inputs, outputs)


class FunctionKernel(Dispatched):
    def __init__(self, function: _native.Function, options: Mapping[str, Any], key: str) -> None:
        if not function.inputs():
            raise ValueError(f"{function.name()} has no arguments to take a batch and a precision from; give it one")
        self._traced = function
        sizes = function.size_names()
        inputs, outputs = (_runnable.described(arrays, sizes) for arrays in (function.inputs(), function.outputs()))
        super().__init__(function.name(), inputs, outputs, sizes, options, key)

    def __repr__(self) -> str:
        return f"<dynjit.Function {self.algorithm}({', '.join(self._input_names)}) -> {', '.join(self._output_names)}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle_1, (self._traced.to_bytes(), self._options)

    @property
    def _function(self) -> _native.Function:
        return self._traced

    def _native_kernel(self, precision: str, options: _native.KernelOptions) -> _native.Prepared:
        return self._traced.compile(precision, options)

    def _with(self, **changes: Any) -> FunctionKernel:
        return find_or_make(self._traced, _options.plain({**self._options, **changes}))

    def _differentiated(self, mode: Mode, inputs: Positions, outputs: Positions) -> Derivative:
        return differentiated(self, mode, inputs, outputs)

    @functools.cached_property
    def _unreduced(self) -> Runnable:
        return find_or_make(self._traced.reduced("none"), self._options) if self._reductions else self

    @functools.cached_property
    def _per_sample(self) -> Runnable:
        shares = any(info.shared for info in self.inputs)
        return find_or_make(self._traced.per_sample(), self._options) if shares else self._unreduced


def _unpickle_1(saved: bytes, options: Mapping[str, Any]) -> FunctionKernel:
    """Pickles name this function, so it stays; another form of pickle takes another number."""
    return find_or_make(_native.Function.from_bytes(saved), options)

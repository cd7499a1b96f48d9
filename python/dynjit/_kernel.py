"""An algorithm of one robot, with its options."""

from __future__ import annotations

import hashlib
import itertools
import math
import operator
import warnings
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import numpy.typing as npt

from dynjit import _dispatch, _native, _options, _progress
from dynjit._arrays import UNTYPED
from dynjit._shapes import ArrayInfo, Extents, outputs_type

if TYPE_CHECKING:
    from dynjit._model import Model

# Equal models share their kernels. A key is the same in every process, as the frameworks' disk caches need.
by_key: weakref.WeakValueDictionary[str, Kernel] = weakref.WeakValueDictionary()


def find_or_make(model: Model, algorithm: str, options: Mapping[str, Any]) -> Kernel:
    key = hashlib.sha256(repr((_native.version(), model._digest, algorithm, options)).encode()).hexdigest()[:32]
    return by_key.get(key) or by_key.setdefault(key, Kernel(model, algorithm, options, key))


def precision_name(dtype: npt.DTypeLike) -> str:
    try:
        name = np.dtype(dtype).name
    except TypeError:  # Such as PyTorch's.
        name = str(dtype).removeprefix("torch.")
    if name not in ("float32", "float64"):
        raise TypeError(f"dtype must be float32 or float64, not {name}")
    return name


def _dtype_for_numpy(values: Sequence[Any]) -> np.dtype[Any] | None:
    """That of the first array, unless it is another framework's."""
    for value in values:
        if not isinstance(value, UNTYPED):
            return value.dtype if type(value) is np.ndarray else None
    return np.dtype(np.float64)


def _described(arrays: Sequence[_native.ArrayInfo]) -> tuple[ArrayInfo, ...]:
    return tuple(ArrayInfo(array.name, tuple(None if n < 0 else n for n in array.shape)) for array in arrays)


class Kernel:
    """What `Model.kernel` returns. It is compiled on first use, for each precision and device that it meets.

    On a GPU it also compiles a layout for each range of batch sizes that it meets, until `prepare` is called.
    """

    def __init__(self, model: Model, algorithm: str, options: Mapping[str, Any], key: str) -> None:
        self.model = model
        self._name = algorithm
        self._options = options
        self._key = key
        self._token = _dispatch.new_token(self)
        self._compiled: dict[tuple[str, str], _native.Prepared] = {}
        self._short_ways: dict[tuple[str, str], _native.ShortWay] = {}
        self._numpy_calls: dict[np.dtype[Any], Callable[[tuple[Any, ...], Any], Any]] = {}
        self._vjps: dict[tuple[bool, ...], tuple[Kernel, list[int]]] = {}
        self._native_options()  # Refuses a misspelt executor now, not at the first call.
        # The reference executor tells the arrays without generating code.
        described = model._native.prepare(algorithm, "f64", self._native_options(executor="reference"))
        self.algorithm = described.algorithm()
        self._native_inputs = described.inputs()
        self.inputs = _described(self._native_inputs)
        self._input_names = tuple(info.name for info in self.inputs)
        self.outputs = _described(described.outputs())
        self._output_names = tuple(info.name for info in self.outputs)
        self._outputs_type = outputs_type(self._output_names)

    def __call__(self, *arrays: Any, out: Any = None, **named: Any) -> Any:
        """Takes `inputs` by position or name. Returns the only output, or a named tuple of several."""
        if _dispatch.in_torch_compile():
            return _dispatch.add_to_torch_graph(self._token, "__call__", arrays, {**named, "out": out})
        if named or len(arrays) != len(self.inputs):
            arrays = self._in_order(arrays, named)
        evaluate = _dispatch.by_first_type.get(type(arrays[0]))
        if evaluate is None:
            dtype = arrays[0].dtype if type(arrays[0]) is np.ndarray else _dtype_for_numpy(arrays)
            if dtype is not None and (short_way := self._numpy_calls.get(dtype)):
                result = short_way(arrays, out)
                if result is not None:
                    return result
            evaluate = _dispatch.evaluate
        results = evaluate(self, arrays, out)
        return results[0] if len(results) == 1 else tuple.__new__(self._outputs_type, results)

    def prepare(
        self, dtype: npt.DTypeLike = "float32", device: str = "cpu", batches: int | Iterable[int] = ()
    ) -> Kernel:
        """Compiles now for arrays of this type on "cpu", "cuda" or such as "cuda:1", and returns the kernel.

        No later call with such arrays compiles. On a GPU, each takes the nearest of the layouts for `batches`, which
        count samples; with none given there is the one for large batches.
        """
        name = precision_name(dtype)
        try:
            sizes = list(map(operator.index, batches if isinstance(batches, Iterable) else [batches]))
        except TypeError:
            raise TypeError(f"batches must be a whole number of samples, or several, not {batches!r}") from None
        first = max(sizes[0], 1) if sizes else 0
        prepared = self._prepared(name, "cuda:0" if str(device) == "cuda" else str(device), first)
        with _progress.showing(f"compiling {self.algorithm} ({name}, {device})"):
            prepared.prepare(sizes)
        return self

    def random_inputs(
        self, batch: int | Sequence[int] = (), *, steps: int = 10, seed: int = 0, dtype: npt.DTypeLike = "float64"
    ) -> dict[str, npt.NDArray[Any]]:
        """Valid random inputs by name: unit quaternions, physical inertias, small time steps."""
        extents = Extents(np.broadcast_shapes(batch), steps)
        rows, options, native = math.prod(extents.batch), self._native_options(), self.model._native
        return {
            info.name: np.array(native.random(array, rows, steps, seed, options), dtype).reshape(extents.shape(info))
            for info, array in zip(self.inputs, self._native_inputs, strict=True)
        }

    def __repr__(self) -> str:
        inputs, outputs = (", ".join(info.name for info in infos) for infos in (self.inputs, self.outputs))
        return f"<dynjit.Kernel {self.algorithm}({inputs}) -> {outputs} of {self.model.name!r}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return find_or_make, (self.model, self._name, self._options)

    def _with(self, algorithm: str | None = None, **changes: Any) -> Kernel:
        return self.model.kernel(algorithm or self._name, **{**self._options, **changes})

    def _derivative(self, mode: Literal["vjp", "jvp"], outputs: tuple[str, ...]) -> Kernel:
        """Of these outputs, or with none named of all that the algorithm has."""
        if self.algorithm.endswith(("_vjp", "_jvp")):
            raise NotImplementedError(
                f"{self.algorithm} cannot be differentiated; for second derivatives, differentiate one of the "
                "_gradient algorithms or call a _hessian one"
            )
        name = "+".join(f"{part}_{mode}" for part in self.algorithm.split("+"))
        kept = [f"{output}_dot" if mode == "jvp" else output for output in outputs]
        return self._with(name, outputs=kept or None)

    def _jvp(self) -> Kernel:
        return self._derivative("jvp", self._output_names)

    def _vjp(self, y_bars: Sequence[Any]) -> tuple[Kernel, list[Any]]:
        """The kernel for the outputs whose cotangent is not None, and those cotangents in its order.

        Zeros for the others would not do: times a derivative that is not finite, they make the whole gradient NaN.
        """
        is_used = tuple([y_bar is not None for y_bar in y_bars])
        if is_used not in self._vjps:
            is_whole = all(is_used) and not self._options.get("outputs")
            kernel = self._derivative("vjp", () if is_whole else tuple(itertools.compress(self._output_names, is_used)))
            names = [name.removesuffix("_bar") for name in kernel._input_names[len(self.inputs) :]]
            self._vjps[is_used] = kernel, [self._output_names.index(name) for name in names]
        kernel, order = self._vjps[is_used]
        return kernel, [y_bars[i] for i in order]

    def _native_options(self, **changes: Any) -> _native.KernelOptions:
        return _options.filled(_native.KernelOptions(), {"executor": "cpu", **self._options, **changes})

    def _prepared(self, dtype: str, device: str, batch: int = 0, stream: int | None = None) -> _native.Prepared:
        """With the layout for this batch, if it is known and the stream is not being captured."""
        prepared = self._compiled.get((dtype, device)) or self._compile(dtype, device, batch)
        if prepared.would_compile(batch):
            with _progress.showing(f"compiling {self.algorithm} ({dtype}, batch {batch})"):
                prepared.adapt_to(batch, stream)
        return prepared

    def _compile(self, dtype: str, device: str, batch: int) -> _native.Prepared:
        kind, _, ordinal = device.partition(":")
        if kind == "cuda" and ordinal.isdecimal():
            options = self._native_options(executor="cuda", device=int(ordinal))
        elif device == "cpu":
            options = self._native_options()
        else:
            raise ValueError(f"{self.algorithm}: {self.inputs[0].name} is on the device '{device}'; use cpu or cuda")
        options.first_batch = batch
        with _progress.showing(f"compiling {self.algorithm} ({dtype}, {options.executor})"):
            try:
                prepared = self.model._native.prepare(self._name, dtype.replace("float", "f"), options)
            except _native.UnavailableError as error:
                if device != "cpu" or self._options.keys() & {"executor", "vector_unit"}:
                    raise
                warnings.warn(f"dynjit uses its slow reference executor: {error}", RuntimeWarning, stacklevel=1)
                prepared = self._with(executor="reference")._prepared(dtype, device)
        # If threads raced, all use the first: it may already have been prepared.
        prepared = self._compiled.setdefault((dtype, device), prepared)
        short_way = self._short_ways[dtype, device] = _native.ShortWay(prepared, self._outputs_type)
        if device == "cpu":
            self._numpy_calls[np.dtype(dtype)] = short_way.on_numpy
        return prepared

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

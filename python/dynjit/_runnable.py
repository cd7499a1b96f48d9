"""What a call needs of a kernel, whether it is a model's algorithm or a traced function."""

from __future__ import annotations

import abc
import hashlib
import itertools
import math
import operator
import warnings
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
import numpy.typing as npt

from dynjit import _native, _options, _progress
from dynjit._shapes import ArrayInfo, Extents, Shape, SizeName, find_extents, outputs_type

Mode = Literal["vjp", "jvp"]
Positions = tuple[int, ...]

# Equal kernels are one object. A key is the same in every process, as the frameworks' disk caches need.
by_key: weakref.WeakValueDictionary[str, Any] = weakref.WeakValueDictionary()
# Models, kernels and functions by token. A graph of torch.compile can hold a string, but not an object.
owners: weakref.WeakValueDictionary[str, Any] = weakref.WeakValueDictionary()
_tokens = itertools.count()


def key_of(*parts: object) -> str:
    return hashlib.sha256(repr((_native.version(), *parts)).encode()).hexdigest()[:32]


def new_token(owner: object) -> str:
    token = str(next(_tokens))
    owners[token] = owner
    return token


def precision_name(dtype: npt.DTypeLike) -> str:
    try:
        name = np.dtype(dtype).name
    except TypeError:  # Such as PyTorch's.
        name = str(dtype).removeprefix("torch.")
    if name not in ("float32", "float64"):
        raise TypeError(f"dtype must be float32 or float64, not {name}")
    return name


def native_precision(dtype: npt.DTypeLike) -> str:
    return precision_name(dtype).replace("float", "f")


def whole_numbers(batches: int | Iterable[int]) -> list[int]:
    try:
        return list(map(operator.index, batches if isinstance(batches, Iterable) else [batches]))
    except TypeError:
        raise TypeError(f"batches must be a whole number of samples, or several, not {batches!r}") from None


def described(arrays: Sequence[_native.ArrayInfo], size_names: Sequence[SizeName]) -> tuple[ArrayInfo, ...]:
    return tuple(
        ArrayInfo(
            array.name,
            tuple(size_names[-1 - n] if n < 0 else n for n in array.shape),
            array.shared,
            None if array.reduction == "none" else array.reduction,
        )
        for array in arrays
    )


class Derivative(NamedTuple):
    """A kernel that differentiates some `outputs` of `primal` by some `inputs`, both given by position.

    It takes the primal's inputs first. A jvp then takes the tangents of `inputs` and gives those of `outputs`, and a
    vjp takes the cotangents of `outputs` and gives those of `inputs`.
    """

    kernel: Runnable
    primal: Runnable
    mode: Mode
    inputs: Positions
    outputs: Positions

    @property
    def takes(self) -> Positions:
        return self.inputs if self.mode == "jvp" else self.outputs

    @property
    def gives(self) -> Positions:
        return self.outputs if self.mode == "jvp" else self.inputs

    def seeds(self, given: Mapping[int, Any], inputs: Sequence[Any], zeros: Callable[[Any, Shape], Any]) -> list[Any]:
        """What it takes after the primal's `inputs`. One that is not given is a row of zeros for the whole batch."""
        if len(given) == len(self.takes):
            return [given[i] for i in self.takes]
        infos = self.primal.inputs if self.mode == "jvp" else self.primal.outputs
        extents = self.primal._extents(inputs)
        return [given[i] if i in given else zeros(inputs[0], extents.sample_shape(infos[i])) for i in self.takes]


class Runnable(abc.ABC):
    """A signature, and its machine code for each precision and device that it has met."""

    def __init__(
        self,
        name: str,
        inputs: tuple[ArrayInfo, ...],
        outputs: tuple[ArrayInfo, ...],
        size_names: Sequence[SizeName],
        options: Mapping[str, Any],
        key: str,
    ) -> None:
        self.algorithm = name
        self.inputs = inputs
        self.outputs = outputs
        self._size_names = size_names
        self._options = options
        self._key = key
        self._input_names = tuple(info.name for info in inputs)
        self._output_names = tuple(info.name for info in outputs)
        self._outputs_type = outputs_type(self._output_names)
        self._reductions = frozenset(info.reduction for info in outputs if info.reduction)
        # A minimum or maximum moves with the sample that has it, which only the rows can tell.
        self._picks_samples = bool(self._reductions - {"sum"})
        self._compiled: dict[tuple[str, str], _native.Prepared] = {}
        self._short_ways: dict[tuple[str, str], _native.ShortWay] = {}
        self._numpy_calls: dict[np.dtype[Any], Callable[[tuple[Any, ...], Any], Any]] = {}
        self._derivatives: dict[tuple[Mode, Positions, Positions], Derivative] = {}

    @property
    @abc.abstractmethod
    def _function(self) -> _native.Function:
        """What it computes, to be called in a trace or differentiated."""

    @abc.abstractmethod
    def _native_kernel(self, precision: str, options: _native.KernelOptions) -> _native.Prepared:
        """Compiles it."""

    @abc.abstractmethod
    def _with(self, **changes: Any) -> Runnable:
        """The same with other options."""

    @abc.abstractmethod
    def _differentiated(self, mode: Mode, inputs: Positions, outputs: Positions) -> Derivative:
        """It may cover more inputs than are asked for, and have the outputs in another order."""

    @property
    def _unreduced(self) -> Runnable:
        """The same with a row for each sample in every output."""
        return self

    @property
    def _per_sample(self) -> Runnable:
        """The same with a row for each sample in every input and output."""
        return self

    def _derivative(self, mode: Mode, inputs: Iterable[int], outputs: Iterable[int] | None = None) -> Derivative:
        """A jvp keeps the sums over the batch. Otherwise it is a derivative of the unreduced form.

        Outputs with no cotangent must be left out: zero times a derivative that is not finite makes the gradient NaN.
        """
        request = mode, tuple(inputs), tuple(range(len(self.outputs)) if outputs is None else outputs)
        if request not in self._derivatives:
            primal = self if mode == "jvp" and not self._picks_samples else self._unreduced
            self._derivatives[request] = primal._differentiated(*request)
        return self._derivatives[request]

    def _pulled_back(
        self,
        inputs: Sequence[Any],
        y_bars: Mapping[int, Any],
        by: Sequence[int],
        call: Callable[[Derivative, Sequence[Any]], Sequence[Any]],
    ) -> list[Any]:
        """The cotangents of the inputs `by`, with all batch axes unless shared. Any reduction must be a sum."""
        vjp = self._derivative("vjp", by, y_bars)
        seeds = [self.outputs[i].spread(y_bars[i]) for i in vjp.outputs]
        x_bars = call(vjp, (*inputs, *seeds))
        return [x_bars[vjp.inputs.index(i)] for i in by]

    def _under_vmap(self, mapped: Sequence[bool]) -> Runnable:
        """The form that takes the mapped axis as a batch axis. The caller reduces its outputs."""
        maps_shared = any(info.shared for info in itertools.compress(self.inputs, mapped))
        return self._per_sample if maps_shared else self._unreduced

    def _extents(self, inputs: Sequence[Any]) -> Extents:
        extents = find_extents(self.algorithm, self.inputs, inputs)
        for info in self.outputs if self._reductions else ():
            if info.reduction in ("min", "max") and 0 in extents.batch[len(extents.batch_axes(info)) :]:
                raise ValueError(
                    f"{self.algorithm}: the batch axes are {extents.batch}, and no samples have no {info.reduction}; "
                    "pass at least one"
                )
        return extents

    def _native_sizes(self, extents: Extents) -> _native.Sizes:
        named = [extents.sizes.get(name, 0) for name in self._size_names]
        is_grouped = bool(extents.batch) and any(info.reduction and not info.shared for info in self.outputs)
        return _native.Sizes(math.prod(extents.batch), named, extents.batch[-1] if is_grouped else 0)

    def _native_options(self, **changes: Any) -> _native.KernelOptions:
        return _options.filled(_native.KernelOptions(), {"executor": "cpu", **self._options, **changes})

    def _prepare(self, dtype: npt.DTypeLike, device: str, batches: int | Iterable[int]) -> None:
        name, sizes = precision_name(dtype), whole_numbers(batches)
        first = max(sizes[0], 1) if sizes else 0
        prepared = self._prepared(name, "cuda:0" if str(device) == "cuda" else str(device), first)
        with _progress.showing(f"compiling {self.algorithm} ({name}, {device})"):
            prepared.prepare(sizes)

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
                prepared = self._native_kernel(native_precision(dtype), options)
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

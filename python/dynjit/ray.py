"""Mapping a kernel or function over a Ray Dataset, for jobs past one machine."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import numpy.typing as npt
from ray.data import ActorPoolStrategy, Dataset

from dynjit import _masks
from dynjit._dispatch import Dispatched
from dynjit._function import Function, kernel_of
from dynjit._kernel import Kernel
from dynjit._runnable import precision_name

__all__ = ["map_batches"]


def map_batches(
    dataset: Dataset,
    kernel: Kernel | Function,
    *,
    workers: int | None = None,
    dtype: npt.DTypeLike = "float64",
    shared: Mapping[str, npt.ArrayLike] | None = None,
    columns: Mapping[str, str] | None = None,
    batch_size: int = 4096,
    **ray_options: Any,
) -> Dataset:
    """Adds a column for each output of the kernel or function. Each worker prepares it once.

    Args:
        dataset: one row for each sample, with a column for each input that is not shared
        workers: how many; by default Ray scales their number
        dtype: the precision, to which the inputs are converted
        shared: inputs that are the same for every row, such as {"dt": 0.001}, and a function's `Shared` ones
        columns: the column of each input or output that is not to have its own name
        **ray_options: for `Dataset.map_batches`. A worker has `num_cpus` threads, and uses its GPU if given `num_gpus`.
    """
    shared, columns = dict(shared or {}), dict(columns or {})
    dtype = precision_name(dtype)
    for argument, given, infos in (
        ("shared", shared, kernel.inputs),
        ("columns", columns, kernel.inputs + kernel.outputs),
    ):
        if unknown := set(given) - {info.name for info in infos}:
            raise ValueError(f"{argument} names {', '.join(sorted(unknown))}, which {kernel!r} does not have")
    for name, value in shared.items():
        if _masks.hides_values(value):
            raise TypeError(f"the shared {name} has masked values; replace them with np.ma.filled")
    if unshared := [info.name for info in kernel.inputs if info.shared and info.name not in shared]:
        raise ValueError(f"{unshared[0]} is Shared, so it cannot be a column; pass shared={{'{unshared[0]}': ...}}")
    if reduced := [info.name for info in kernel.outputs if info.reduction]:
        raise ValueError(
            f"{reduced[0]} is reduced over the batch, so it cannot be a column; map a function with a result for each "
            "sample, and aggregate the dataset"
        )

    runs = kernel_of(kernel)
    defaults = {"executor": "cuda"} if ray_options.get("num_gpus") else {}
    threads = max(1, math.ceil(ray_options.get("num_cpus") or 1))
    return dataset.map_batches(
        _Worker,
        fn_constructor_args=(
            runs._with(**{"threads": threads, **defaults, **runs._options}),
            np.dtype(dtype),
            shared,
            columns,
            batch_size if isinstance(batch_size, int) else (),
        ),
        batch_size=batch_size,
        batch_format="numpy",
        compute=ActorPoolStrategy(size=workers),
        **ray_options,
    )


class _Worker:
    def __init__(
        self,
        kernel: Dispatched,
        dtype: np.dtype[Any],
        shared: dict[str, Any],
        columns: dict[str, str],
        batches: int | tuple[()] = (),
    ) -> None:
        kernel._prepare(dtype, "cpu", batches)
        self.kernel = kernel
        self.dtype = dtype
        self.shared = {name: np.asarray(value, dtype) for name, value in shared.items()}
        self.columns = {info.name: info.name for info in kernel.inputs + kernel.outputs} | columns

    def __call__(self, batch: dict[str, Any]) -> dict[str, Any]:
        inputs = {
            info.name: self._read(batch, info.name) for info in self.kernel.inputs if info.name not in self.shared
        }
        for info in self.kernel.inputs:
            # One number in each row would pass for a vector that the rows share.
            if info.name in inputs and inputs[info.name].ndim != 1 + len(info.shape):
                found = inputs[info.name].shape[1:]
                raise ValueError(f"a row of the column '{self.columns[info.name]}' has shape {found}, not {info.shape}")
        results = self.kernel(**inputs, **self.shared)
        extended = dict(batch)
        for info, result in zip(self.kernel.outputs, results if isinstance(results, tuple) else [results], strict=True):
            column = self.columns[info.name]
            if column in extended:
                raise ValueError(f"the dataset already has a column '{column}'; pass columns={{'{info.name}': ...}}")
            extended[column] = result
        return extended

    def _read(self, batch: dict[str, Any], name: str) -> npt.NDArray[Any]:
        column = self.columns[name]
        if column not in batch:
            raise ValueError(f"the dataset has no column '{column}' for {name}, only {', '.join(batch)}")
        try:
            return _dense(batch[column], self.dtype)
        except (TypeError, ValueError) as error:
            raise ValueError(f"the column '{column}' does not hold numbers of one shape: {error}") from None


def _dense(values: Any, dtype: np.dtype[Any]) -> npt.NDArray[Any]:
    """A column of lists, as Parquet has them, arrives as nested arrays of objects."""
    if values is None:
        raise ValueError("a row is null")
    array = np.asarray(values)
    return np.stack([_dense(row, dtype) for row in array]) if array.dtype == object else array.astype(dtype, copy=False)

"""Shapes of arguments and results. Extents are only compared and multiplied, so symbolic ones work too."""

import collections
import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

Shape = tuple[int, ...]


class ArrayInfo(NamedTuple):
    """An input or output of a kernel. Its shape is that of one sample, with None for the number of steps."""

    name: str
    shape: tuple[int | None, ...]

    def batch_axes(self, shape: Sequence[int]) -> Shape:
        return tuple(shape[: len(shape) - len(self.shape)])


class Extents(NamedTuple):
    batch: Shape
    steps: int

    def sample_shape(self, info: ArrayInfo) -> Shape:
        return tuple(self.steps if extent is None else extent for extent in info.shape)

    def shape(self, info: ArrayInfo) -> Shape:
        return self.batch + self.sample_shape(info)


def find_extents(caller: str, infos: Sequence[ArrayInfo], arrays: Sequence[Any]) -> Extents:
    """Checks the axes of each sample, and broadcasts the axes before them as NumPy does."""
    batch: Shape = ()
    steps = None
    for info, array in zip(infos, arrays, strict=True):
        shape = tuple(array.shape)
        fits = len(shape) >= len(info.shape)
        if fits and info.shape:
            sample = shape[-len(info.shape) :]
            if info.shape[0] is None and steps is None:
                steps = sample[0]
            fits = sample == Extents((), 0 if steps is None else steps).sample_shape(info)
        if not fits:
            wanted = (str(("T" if steps is None else steps) if extent is None else extent) for extent in info.shape)
            raise ValueError(
                f"{caller}: {info.name} has shape {shape}, but needs (..., {', '.join(wanted)}); batch axes come first"
            )
        axes = info.batch_axes(shape)
        if axes and axes != batch:
            pairs = list(zip(_padded(axes, len(batch)), _padded(batch, len(axes)), strict=True))
            if any(a != b and a != 1 and b != 1 for a, b in pairs):
                raise ValueError(
                    f"{caller}: {info.name} has the batch axes {axes}, which do not broadcast with "
                    f"{batch} of the arguments before it"
                )
            batch = tuple(b if a == 1 else a for a, b in pairs)
    return Extents(batch, 0 if steps is None else steps)


def _padded(axes: Shape, rank: int) -> Shape:
    return (1,) * (rank - len(axes)) + axes


def aligned_for_vmap(infos: Sequence[ArrayInfo], arrays: Sequence[Any], mapped: Sequence[bool]) -> list[Any]:
    """Given each mapped axis in front, pads after it so that it lies outside every other batch axis."""
    ranks = [
        array.ndim - len(info.shape) - is_mapped for info, array, is_mapped in zip(infos, arrays, mapped, strict=True)
    ]
    return [
        array[(slice(None),) + (None,) * (max(ranks) - rank)] if is_mapped else array
        for array, rank, is_mapped in zip(arrays, ranks, mapped, strict=True)
    ]


@functools.cache
def outputs_type(names: tuple[str, ...]) -> Any:
    """A named tuple that pickles, though no module holds its class."""
    named_tuple: Any = collections.namedtuple
    made = named_tuple("Outputs", names, rename=True)
    made.__reduce__ = lambda self: (_outputs, (names, tuple(self)))
    return made


def _outputs(names: tuple[str, ...], arrays: tuple[Any, ...]) -> Any:
    return outputs_type(names)(*arrays)

"""Recording a call to another function, which a model's methods are too."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dynjit import _native
from dynjit._tracing._errors import NamedSizeError
from dynjit._tracing._rows import extent_of, from_native, scan_rows
from dynjit._tracing._scope import is_running
from dynjit._tracing._tracer import Tracer, traced

# A longer batch axis is a loop, so that the callee's code is there only once.
_MOST_UNROLLED = 2


def call(function: _native.Function, values: Sequence[Any]) -> list[Any]:
    """The results as Tracers. Axes before an argument's own are batch axes, which broadcast as a kernel's do."""
    if not is_running():
        raise ValueError(
            f"{function.name()}: an argument is a traced value whose trace has ended. Return such a value from the "
            "traced function, instead of keeping it."
        )
    arguments = list(map(traced, values))
    ranks = [len(info.shape) for info in function.inputs()]
    for info, argument in zip(function.inputs(), arguments, strict=True):
        _check_shape(function, info, argument)
    is_reduced = any(info.reduction != "none" for info in function.outputs())
    try:
        results = _mapped(function.per_sample() if is_reduced else function, arguments, ranks)
    except NamedSizeError:
        raise NamedSizeError(f"{function.name()} with batch axes") from None
    return [_reduced(info, result) for info, result in zip(function.outputs(), results, strict=True)]


def _check_shape(function: _native.Function, info: _native.ArrayInfo, argument: Tracer) -> None:
    own = argument.shape[max(argument.ndim - len(info.shape), 0) :]
    if len(own) != len(info.shape) or any(0 <= a != extent_of(b) for a, b in zip(info.shape, own, strict=True)):
        wanted = (str(size) if size >= 0 else function.size_names()[-1 - size] for size in info.shape)
        raise ValueError(
            f"{function.name()}: {info.name} has shape {argument.shape}, but needs (..., {', '.join(wanted)}); batch "
            "axes come first"
        )


def _mapped(function: _native.Function, arguments: Sequence[Tracer], ranks: Sequence[int]) -> list[Tracer]:
    depths = [argument.ndim - rank for argument, rank in zip(arguments, ranks, strict=True)]
    if not any(depths):
        return list(map(from_native, _native.record_call(function, [argument.native() for argument in arguments])))
    outermost = [place for place, depth in enumerate(depths) if depth == max(depths)]
    varying = [place for place in outermost if extent_of(arguments[place].shape[0]) != 1] or outermost
    lengths = {extent_of(arguments[place].shape[0]) for place in varying}
    if len(lengths) > 1:
        shapes = " and ".join(str(arguments[place].shape) for place in varying)
        raise ValueError(f"{function.name()}: the batch axes of the shapes {shapes} do not broadcast")
    fixed = [x[0] if place in outermost and place not in varying else x for place, x in enumerate(arguments)]

    def on_rows(rows: Sequence[Tracer]) -> list[Tracer]:
        row_at = dict(zip(varying, rows, strict=True))
        return _mapped(function, [row_at.get(place, x) for place, x in enumerate(fixed)], ranks)

    xs = [arguments[place] for place in varying]
    if not 0 < lengths.pop() <= _MOST_UNROLLED:
        return scan_rows(lambda _, rows: ([], on_rows(rows)), [], xs)[1]
    return [traced(np.stack(results)) for results in zip(*map(on_rows, zip(*xs, strict=True)), strict=True)]


def _reduced(info: _native.ArrayInfo, result: Tracer) -> Any:
    """As a kernel would: a shared output over all batch axes, and another reduced one over the last."""
    batch_axes = tuple(range(result.ndim - len(info.shape)))
    if info.reduction == "none" or not batch_axes:
        return result
    return getattr(np, info.reduction)(result, batch_axes if info.shared else batch_axes[-1])

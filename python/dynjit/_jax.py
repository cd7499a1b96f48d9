"""Kernels as a JAX primitive that lowers to an FFI call. Its derivatives are calls of the same primitive."""

import functools
import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from dynjit import _arrays, _native
from dynjit._runnable import Derivative, Runnable
from dynjit._shapes import ArrayInfo, Extents, aligned_for_vmap, combined

# Exported functions name this target, so it stays. On a GPU it finds its layout and scratch when it runs.
_TARGET = "dynjit_evaluate"
# This one has its scratch as a last result, so XLA can put it in a command buffer.
_TARGET_WITH_SCRATCH = "dynjit_launch"

# Compiled functions refer to these kernels' layouts, so an equal kernel must not take the place of one.
_registered: set[Runnable] = set()

# `origin` says what the kernel is a derivative of, if anything. The call is then linear in its later inputs.
_primitive = Primitive(_TARGET)
_primitive.multiple_results = True


class _Jax(_arrays.Framework):
    name = "JAX"
    module = jnp

    def owns(self, value: Any) -> bool:
        return isinstance(value, jax.Array)

    def adopted(self, value: Any) -> Any:
        return jnp.asarray(value) if isinstance(value, np.ndarray) else value

    def from_untyped(self, value: Any, like: Any) -> Any:
        return jnp.asarray(value, like.dtype)


def _call(kernel: Runnable, inputs: Sequence[Any], origin: Derivative | None = None) -> list[Any]:
    return list(_primitive.bind(*inputs, kernel=kernel, origin=origin))


@functools.partial(jax.jit, static_argnames=("kernel", "origin"))
def _jitted_call(*inputs: Any, kernel: Runnable, origin: Derivative | None) -> Any:
    return _call(kernel, inputs, origin)


def _abstract_outputs(*inputs: Any, kernel: Runnable, origin: Derivative | None) -> list[Any]:
    extents = kernel._extents(inputs)
    whole = jax.sharding.NamedSharding(inputs[0].sharding.mesh, jax.sharding.PartitionSpec())
    return [inputs[0].update(shape=extents.shape(info), weak_type=False, sharding=whole) for info in kernel.outputs]


def _buffer_shape(batch_axes: Sequence[int], info: ArrayInfo, extents: Extents) -> tuple[int, ...]:
    """The handler reads the batch and the named sizes from these shapes, as they may be symbolic here."""
    rows, sample = math.prod(batch_axes), extents.sample_shape(info)
    return (rows, sample[0], math.prod(sample[1:])) if info.has_named_size else (rows, math.prod(sample))


def _gpu_ordinals() -> list[int]:
    try:
        return [device.local_hardware_id for device in jax.local_devices(backend="cuda")]
    except RuntimeError:  # JAX has no such back end here.
        return []


def add_to_xla(kernel: Runnable, dtype: str, platform: str, batch: int) -> list[_native.Prepared]:
    """Compiles the kernel for each local device of the platform, so that none is left for the first execution."""
    devices = {_native.XLA_HOST: "cpu"} if platform == "cpu" else {n: f"cuda:{n}" for n in _gpu_ordinals()}
    compiled = {ordinal: kernel._prepared(dtype, device, batch) for ordinal, device in devices.items()}
    _registered.add(kernel)
    for ordinal, prepared in compiled.items():
        _native.add_xla_kernel(f"{kernel._key}-{dtype}", ordinal, prepared)
    return list(compiled.values())


def _lowered(platform: str, context: mlir.LoweringRuleContext, *inputs: Any, **parameters: Any) -> Any:
    def call(*inputs: Any, kernel: Runnable, origin: Derivative | None) -> list[Any]:
        if for_export and origin is not None:
            return _call_whole_derivative(platform, origin, inputs)
        return _call_ffi(platform, for_export, kernel, inputs)

    for_export = context.module_context.lowering_parameters.for_export
    return mlir.lower_fun(call, multiple_results=True)(context, *inputs, **parameters)


def _call_ffi(platform: str, for_export: bool, kernel: Runnable, inputs: Sequence[Any]) -> list[Any]:
    """Runs while JAX lowers, when the platform is known."""
    dtype = inputs[0].dtype
    extents = kernel._extents(inputs)
    batch = math.prod(extents.batch)
    if batch == 0:  # What has values is a sum over no samples.
        return [jnp.zeros(extents.shape(info), dtype) for info in kernel.outputs]
    compiled = add_to_xla(kernel, dtype.name, platform, 0 if jax.export.is_symbolic_dim(batch) else batch)
    buffers = [
        x.reshape(_buffer_shape((), info, extents))
        if math.prod(info.batch_axes(x.shape)) == 1
        else jnp.broadcast_to(x, extents.shape(info)).reshape(_buffer_shape(extents.batch, info, extents))
        for info, x in zip(kernel.inputs, inputs, strict=True)
    ]
    results = [jax.ShapeDtypeStruct(_buffer_shape(extents.batch_axes(y), y, extents), dtype) for y in kernel.outputs]
    attributes = {"kernel": f"{kernel._key}-{dtype}", "about": f"{kernel.algorithm} ({dtype})"}
    # The scratch depends on the GPU, and an exported function may run on any.
    if platform == "cuda" and compiled and not for_export:
        size = max(prepared.scratch_bytes(kernel._native_sizes(extents)) for prepared in compiled)
        scratch = jax.ShapeDtypeStruct((max(size, 1),), np.uint8)
        *outputs, _ = jax.ffi.ffi_call(_TARGET_WITH_SCRATCH, [*results, scratch])(*buffers, **attributes)
    else:
        outputs = list(jax.ffi.ffi_call(_TARGET, results)(*buffers, **attributes))
    return [y.reshape(extents.shape(info)) for info, y in zip(kernel.outputs, outputs, strict=True)]


def _call_whole_derivative(platform: str, part: Derivative, inputs: Sequence[Any]) -> list[Any]:
    """The same call on the kernel that `register` makes, which cannot know what part an exported function uses."""
    primal, count = part.primal, len(part.primal.inputs)
    whole = primal._derivative(part.mode, range(count))
    seeds = whole.seeds(dict(zip(part.takes, inputs[count:], strict=True)), inputs[:count], _zeros)
    results = dict(zip(whole.gives, _call_ffi(platform, True, whole.kernel, [*inputs[:count], *seeds]), strict=True))
    return [results[i] for i in part.gives]


def _batched(inputs: Sequence[Any], axes: Sequence[int | None], *, kernel: Runnable, origin: Derivative | None) -> Any:
    mapped = [axis is not None for axis in axes]
    moved = [_array(x) if axis is None else jnp.moveaxis(x, axis, 0) for x, axis in zip(inputs, axes, strict=True)]
    runs = kernel._under_vmap(mapped)
    if origin is not None and runs is not kernel:
        origin = origin._replace(kernel=runs, primal=origin.primal._per_sample)
    rows = _call(runs, aligned_for_vmap(kernel.inputs, moved, mapped), origin)
    return combined(kernel.outputs, rows, jnp, mapped_axes=1), [0] * len(rows)


def _forward_mode(inputs: Sequence[Any], x_dots: Sequence[Any], *, kernel: Runnable, origin: Derivative | None) -> Any:
    given = {i: x_dot for i, x_dot in enumerate(x_dots) if not isinstance(x_dot, ad.Zero)}
    jvp = kernel._derivative("jvp", given)
    y_dots = _call(jvp.kernel, [*inputs, *jvp.seeds(given, list(map(_array, inputs)), _zeros)], jvp)
    if kernel._picks_samples:
        return jax.jvp(lambda rows: combined(kernel.outputs, rows, jnp), [_call(jvp.primal, inputs)], [y_dots])
    return _call(kernel, inputs, origin), y_dots


def _transposed(y_bars: Sequence[Any], *arguments: Any, kernel: Runnable, origin: Derivative | None) -> list[Any]:
    if origin is None:
        raise TypeError(f"{kernel.algorithm} is not known to be linear, so it cannot be transposed; use jax.vjp")
    used = {i: _array(y_bar) for i, y_bar in enumerate(y_bars) if not isinstance(y_bar, ad.Zero)}
    linear = {i: x.aval for i, x in enumerate(arguments) if ad.is_undefined_primal(x)}
    if not used:
        return [None] * len(arguments)
    count = len(origin.primal.inputs)
    if origin.mode == "jvp" and min(linear) >= count:
        # The transpose of a jvp is the primal's vjp.
        x_bars = origin.primal._pulled_back(
            arguments[:count],
            {origin.outputs[i]: y_bar for i, y_bar in used.items()},
            [origin.inputs[i - count] for i in linear],
            _call_derivative,
        )
    else:
        # Any other linear call is its own derivative, at any point.
        at = [jnp.zeros(x.aval.shape, x.aval.dtype) if i in linear else x for i, x in enumerate(arguments)]
        x_bars = kernel._pulled_back(at, used, list(linear), _call_derivative)
    summed = {i: _summed_to(x_bar, aval.shape) for (i, aval), x_bar in zip(linear.items(), x_bars, strict=True)}
    return [summed.get(i) for i in range(len(arguments))]


def _call_derivative(derivative: Derivative, inputs: Sequence[Any]) -> list[Any]:
    return _call(derivative.kernel, inputs, derivative)


def _array(value: Any) -> Any:
    """JAX hands its rules a Python number as it is, with no shape."""
    return jnp.asarray(value) if isinstance(value, float) else value


def _zeros(like: Any, shape: Sequence[int]) -> Any:
    return jnp.zeros(shape, like.dtype)


def _summed_to(rows: Any, shape: tuple[int, ...]) -> Any:
    """The transpose of broadcasting."""
    padded = (1,) * (rows.ndim - len(shape)) + shape
    return rows.sum([axis for axis, extent in enumerate(padded) if extent == 1]).reshape(shape)


def _handlers() -> dict[tuple[str, str], Any]:
    """By target and XLA's name of the platform."""
    header = Path(jax.ffi.include_dir(), "xla/ffi/api/c_api.h").read_text()
    found = dict(re.findall(r"#define XLA_FFI_API_(MAJOR|MINOR) (\d+)", header))
    version = int(found["MAJOR"]), int(found["MINOR"])
    return {
        (_TARGET, "cpu"): _native.xla_host_handler(*version),
        (_TARGET, "CUDA"): _native.xla_portable_gpu_handler(*version),
        (_TARGET_WITH_SCRATCH, "CUDA"): _native.xla_gpu_handler_with_scratch(*version),
    }


def _define_primitive() -> None:
    for (target, platform), handler in _handlers().items():
        jax.ffi.register_ffi_target(target, handler, platform=platform)
    for platform in ("cpu", "cuda"):
        mlir.register_lowering(_primitive, functools.partial(_lowered, platform), platform=platform)
    _primitive.def_impl(_run_eagerly)
    _primitive.def_abstract_eval(_abstract_outputs)
    batching.primitive_batchers[_primitive] = _batched
    ad.primitive_jvps[_primitive] = _forward_mode
    ad.primitive_transposes[_primitive] = _transposed


def _run_eagerly(*inputs: Any, **parameters: Any) -> Any:
    with jax.disable_jit(False):  # An FFI call exists only in compiled form.
        return _jitted_call(*inputs, **parameters)


def evaluate(kernel: Runnable, values: Sequence[Any], out: Any) -> Sequence[Any]:
    if out is not None:
        raise TypeError(f"{kernel.algorithm}: JAX arrays are immutable, so out cannot be used")
    # A Python number that went through jit is an array with a weak type.
    is_weak = [isinstance(value, jax.Array) and value.weak_type for value in values]
    strong = [
        value.dtype for value, weak in zip(values, is_weak, strict=True) if isinstance(value, jax.Array) and not weak
    ]
    if strong:
        values = [value.astype(strong[0]) if weak else value for value, weak in zip(values, is_weak, strict=True)]
    inputs = _arrays.as_arrays(kernel, values, _Jax())
    kernel._extents(inputs)  # Here, so that under vmap it sees the shapes of one call.
    if jax.sharding.get_abstract_mesh().manual_axes:
        # Under shard_map this makes every input vary over the same devices, so that gradients are summed over them.
        zero = sum(jax.lax.stop_gradient(x).ravel()[:0].sum() for x in inputs)
        inputs = [x + zero for x in inputs]
    return _call(kernel, inputs)


_define_primitive()

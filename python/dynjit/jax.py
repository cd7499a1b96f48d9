"""Kernels as a JAX primitive that lowers to an FFI call, with derivatives by the `_vjp` and `_jvp` kernels.

A model's methods come here by themselves when they are given JAX arrays.
"""

import functools
import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpy.typing as npt
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from dynjit import _arrays, _native
from dynjit._kernel import Kernel, precision_name
from dynjit._shapes import ArrayInfo, Extents, aligned_for_vmap, find_extents

__all__ = ["register"]

# Exported functions name this target, so it stays. On a GPU it finds its layout and scratch when it runs.
_TARGET = "dynjit_evaluate"
# This one has its scratch as a last result, so XLA can put it in a command buffer.
_TARGET_WITH_SCRATCH = "dynjit_launch"

# Compiled functions refer to these kernels' layouts, so an equal kernel must not take the place of one.
_registered: set[Kernel] = set()

# `primal` is the kernel whose `_jvp` or `_vjp` this call is, if any. The call is then linear in its later inputs.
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


@functools.partial(jax.jit, static_argnames=("kernel", "primal"))
def _bind(*inputs: Any, kernel: Kernel, primal: Kernel | None = None) -> Any:
    return _primitive.bind(*inputs, kernel=kernel, primal=primal)


def _abstract_outputs(*inputs: Any, kernel: Kernel, primal: Kernel | None) -> list[Any]:
    extents = find_extents(kernel.algorithm, kernel.inputs, inputs)
    whole = jax.sharding.NamedSharding(inputs[0].sharding.mesh, jax.sharding.PartitionSpec())
    return [inputs[0].update(shape=extents.shape(info), weak_type=False, sharding=whole) for info in kernel.outputs]


def _buffer_shape(rows: int, info: ArrayInfo, extents: Extents) -> tuple[int, ...]:
    sample = extents.sample_shape(info)
    return (rows, extents.steps, math.prod(sample[1:])) if None in info.shape else (rows, math.prod(sample))


def register(kernel: Kernel, dtype: npt.DTypeLike = "float32", *, derivatives: bool = False) -> None:
    """Lets this process run functions that another exported with an equal kernel, on its CPU and GPUs.

    With `derivatives`, that includes the kernels of forward and reverse mode.
    """
    name = precision_name(dtype)
    kernels = [kernel]
    if derivatives:
        # The last is for functions that earlier releases exported.
        kernels += [kernel._jvp(), kernel._vjp(kernel.outputs)[0], kernel._derivative("vjp", ())]
    for each in kernels:
        for platform in ("cpu", "cuda"):
            _add_to_xla(each, name, platform, 0)


def _gpu_ordinals() -> list[int]:
    try:
        return [device.local_hardware_id for device in jax.local_devices(backend="cuda")]
    except RuntimeError:  # JAX has no such back end here.
        return []


def _add_to_xla(kernel: Kernel, dtype: str, platform: str, batch: int) -> list[_native.Prepared]:
    """Compiles the kernel for each local device of the platform, so that none is left for the first execution."""
    devices = {_native.XLA_HOST: "cpu"} if platform == "cpu" else {n: f"cuda:{n}" for n in _gpu_ordinals()}
    compiled = {ordinal: kernel._prepared(dtype, device, batch) for ordinal, device in devices.items()}
    _registered.add(kernel)
    for ordinal, prepared in compiled.items():
        _native.add_xla_kernel(f"{kernel._key}-{dtype}", ordinal, prepared)
    return list(compiled.values())


def _lowered(platform: str, context: mlir.LoweringRuleContext, *inputs: Any, **parameters: Any) -> Any:
    for_export = context.module_context.lowering_parameters.for_export
    rule = mlir.lower_fun(functools.partial(_call_ffi, platform, for_export), multiple_results=True)
    return rule(context, *inputs, **parameters)


def _call_ffi(platform: str, for_export: bool, *inputs: Any, kernel: Kernel, primal: Kernel | None) -> list[Any]:
    """Runs while JAX lowers, when the platform is known."""
    if for_export and primal is not None and kernel.algorithm.endswith("_vjp"):
        kernel, inputs = _for_all_outputs(primal, kernel, inputs)
    dtype = inputs[0].dtype
    extents = find_extents(kernel.algorithm, kernel.inputs, inputs)
    batch = math.prod(extents.batch)
    compiled = _add_to_xla(kernel, dtype.name, platform, 0 if jax.export.is_symbolic_dim(batch) else max(batch, 1))
    buffers = [
        x.reshape(_buffer_shape(1, info, extents))
        if math.prod(info.batch_axes(x.shape)) == 1
        else jnp.broadcast_to(x, extents.shape(info)).reshape(_buffer_shape(batch, info, extents))
        for info, x in zip(kernel.inputs, inputs, strict=True)
    ]
    results = [jax.ShapeDtypeStruct(_buffer_shape(batch, info, extents), dtype) for info in kernel.outputs]
    attributes = {"kernel": f"{kernel._key}-{dtype}", "about": f"{kernel.algorithm} ({dtype})"}
    # The scratch depends on the GPU, and an exported function may run on any.
    if platform == "cuda" and compiled and not for_export:
        size = max(prepared.scratch_bytes(batch, extents.steps) for prepared in compiled)
        scratch = jax.ShapeDtypeStruct((max(size, 1),), np.uint8)
        *outputs, _ = jax.ffi.ffi_call(_TARGET_WITH_SCRATCH, [*results, scratch])(*buffers, **attributes)
    else:
        outputs = list(jax.ffi.ffi_call(_TARGET, results)(*buffers, **attributes))
    return [y.reshape(extents.shape(info)) for info, y in zip(kernel.outputs, outputs, strict=True)]


def _for_all_outputs(primal: Kernel, vjp: Kernel, inputs: Sequence[Any]) -> tuple[Kernel, tuple[Any, ...]]:
    """The same call on the `_vjp` kernel that `register` makes, which cannot know what outputs a function uses."""
    given = dict(zip(vjp._input_names, inputs, strict=True))
    extents = find_extents(vjp.algorithm, vjp.inputs, inputs)
    y_bars = [given.get(f"{y.name}_bar", jnp.zeros(extents.sample_shape(y), inputs[0].dtype)) for y in primal.outputs]
    whole, y_bars = primal._vjp(y_bars)
    return whole, (*inputs[: len(primal.inputs)], *y_bars)


def _batched(inputs: Sequence[Any], axes: Sequence[int | None], *, kernel: Kernel, primal: Kernel | None) -> Any:
    moved = [x if axis is None else jnp.moveaxis(x, axis, 0) for x, axis in zip(inputs, axes, strict=True)]
    aligned = aligned_for_vmap(kernel.inputs, moved, [axis is not None for axis in axes])
    return _primitive.bind(*aligned, kernel=kernel, primal=primal), [0] * len(kernel.outputs)


def _instantiated(values: Sequence[Any], infos: Sequence[ArrayInfo]) -> list[Any]:
    """A symbolic zero becomes one row that the batch shares."""

    def zeros(aval: Any, info: ArrayInfo) -> Any:
        return jnp.zeros(aval.shape[aval.ndim - len(info.shape) :], aval.dtype)

    return [zeros(x.aval, info) if isinstance(x, ad.Zero) else x for x, info in zip(values, infos, strict=True)]


def _forward_mode(inputs: Sequence[Any], x_dots: Sequence[Any], *, kernel: Kernel, primal: Kernel | None) -> Any:
    outputs = _primitive.bind(*inputs, kernel=kernel, primal=primal)
    x_dots = _instantiated(x_dots, kernel.inputs)
    return outputs, _primitive.bind(*inputs, *x_dots, kernel=kernel._jvp(), primal=kernel)


def _transposed(y_bars: Sequence[Any], *arguments: Any, kernel: Kernel, primal: Kernel) -> list[Any]:
    if all(isinstance(y_bar, ad.Zero) for y_bar in y_bars):
        return [None] * len(arguments)
    count = len(primal.inputs)
    inputs, x_dots = arguments[:count], arguments[count:]
    vjp, y_bars = primal._vjp([None if isinstance(y_bar, ad.Zero) else y_bar for y_bar in y_bars])
    x_bars = _primitive.bind(*inputs, *y_bars, kernel=vjp, primal=primal)
    return [None] * count + [
        _summed_to(x_bar, x_dot.aval.shape) if ad.is_undefined_primal(x_dot) else None
        for x_bar, x_dot in zip(x_bars, x_dots, strict=True)
    ]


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
        return _bind(*inputs, **parameters)


def _evaluate(kernel: Kernel, values: Sequence[Any], out: Any) -> Sequence[Any]:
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
    find_extents(kernel.algorithm, kernel.inputs, inputs)  # Here, so that under vmap it sees the shapes of one call.
    if jax.sharding.get_abstract_mesh().manual_axes:
        # Under shard_map this makes every input vary over the same devices, so that gradients are summed over them.
        zero = sum(jax.lax.stop_gradient(x).ravel()[:0].sum() for x in inputs)
        inputs = [x + zero for x in inputs]
    return list(_primitive.bind(*inputs, kernel=kernel, primal=None))


_define_primitive()

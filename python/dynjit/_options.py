"""The keyword options of `load` and `Model.kernel`, and their way into the library."""

import numbers
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict, TypeVar

import numpy.typing as npt

# The inputs that a method's keywords can add to its kernel.
PARAMETERS = ("inertia", "armature", "damping", "friction", "gravity")


class ExecutorOptions(TypedDict, total=False):
    """Where arrays in host memory are computed. Arrays on a GPU are always computed there."""

    executor: Literal["cpu", "reference", "cuda", "auto"]
    device: int
    threads: int
    vector_unit: Literal["auto", "avx2", "avx512"]


class ModelOptions(ExecutorOptions, total=False):
    """The keywords of `load`. Those of the executor are the defaults of the model's kernels."""

    floating_base: bool
    gravity: npt.ArrayLike
    joint_order: Sequence[str]
    locked_joints: Mapping[str, float]
    armature: npt.ArrayLike
    damping: bool
    friction: bool
    friction_velocity: float
    uncouple_mimic: bool
    convention: Literal["pinocchio", "mujoco"]


class MethodOptions(ExecutorOptions, total=False):
    """The keywords that a model's methods share with `Model.kernel`."""

    frames: Sequence[str]
    reference_frame: Literal["local_world_aligned", "local", "world"]
    integrator: Literal["semi_implicit_euler", "euler", "midpoint", "rk4"]
    inertia_bodies: Sequence[str]
    precise: bool
    tier: Literal["shared", "lite", "minimal"]
    shared_budget: int
    samples_per_block: int
    block_size: int
    expected_batch: int
    autotune: bool


class KernelOptions(MethodOptions, total=False):
    """The keywords of `Model.kernel`."""

    f_ext: bool
    parameters: Sequence[str]
    outputs: Sequence[str]


_LISTS = frozenset(("joint_order", "armature", "frames", "inertia_bodies", "parameters", "outputs"))
_Native = TypeVar("_Native")


def plain(options: Mapping[str, Any]) -> dict[str, Any]:
    """A copy in built-in types, sorted by name. None stands for the default, and one value for a list of it."""
    result = {}
    for name, value in sorted(options.items()):
        if hasattr(value, "tolist"):
            value = value.tolist()
        if isinstance(value, Mapping):
            value = dict(value)
        elif isinstance(value, list):
            value = tuple(value)
        elif name in _LISTS and isinstance(value, str | numbers.Real):
            value = (value,)
        if value is not None:
            result[name] = value
    return result


def check_names(options: Mapping[str, Any], known: type, caller: str) -> None:
    for name in options:
        if name not in known.__annotations__:
            raise TypeError(f"{caller}: there is no option '{name}'; there are {', '.join(known.__annotations__)}")


def filled(native: _Native, options: Mapping[str, Any]) -> _Native:
    for name, value in options.items():
        try:
            setattr(native, name, value)
        except TypeError:
            wanted = {**ModelOptions.__annotations__, **KernelOptions.__annotations__}[name]
            numbers_wanted = {"gravity": "three numbers", "armature": "one number or nv numbers"}
            kind = numbers_wanted.get(name) or (wanted.__name__ if type(wanted) is type else str(wanted))
            raise TypeError(f"{name} must be {kind.rpartition('.')[2]}, not {value!r}") from None
    return native

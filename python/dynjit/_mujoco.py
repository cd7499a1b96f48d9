"""Has MuJoCo compile an MJCF, and copies the result into fields that need no MuJoCo to read."""

from __future__ import annotations

import hashlib
import importlib
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from dynjit import _native

# Arrays that only rendering needs, such as meshes and textures, are left out.
_ARRAYS = ("qpos", "body_", "jnt_", "dof_", "geom_", "site_", "pair_", "exclude_", "eq_", "tendon_", "wrap_")
_ARRAYS_AND_SIZES = (*_ARRAYS, "actuator_", "key_", "sensor_plugin", "n")
_ENUMS = "DisableBit EnableBit Joint Geom Integrator Cone Eq Wrap Trn Dyn Gain Bias Obj".split()
_NAMED = {
    "body": "name_bodyadr",
    "joint": "name_jntadr",
    "geom": "name_geomadr",
    "site": "name_siteadr",
    "tendon": "name_tendonadr",
    "equality": "name_eqadr",
    "actuator": "name_actuatoradr",
    "key": "name_keyadr",
}


class Fields(NamedTuple):
    """As the library's `MujocoFields`, in built-in types: the numbers are little-endian doubles."""

    numbers: dict[str, bytes]
    names: dict[str, list[str]]
    source: str

    def digest(self) -> bytes:
        return hashlib.sha256(repr((self.numbers, self.names)).encode()).digest()


def _import_mujoco(source: str) -> ModuleType:
    try:
        return importlib.import_module("mujoco")
    except ImportError as error:
        raise _native.UnavailableError(
            f"{source}: reading MJCF needs MuJoCo ({error}). Install it with: pip install 'dynjit[mujoco]'"
        ) from error


def compile_mjcf(text: bytes, path: str | None) -> Fields:
    """Includes and assets are found beside `path`, or else in the working directory."""
    source = path or "<string>"
    mujoco = _import_mujoco(source)
    try:
        model = mujoco.MjModel.from_xml_path(path) if path else mujoco.MjModel.from_xml_string(text)
    except (ValueError, mujoco.FatalError) as error:
        raise ValueError(f"{source}: MuJoCo cannot compile it: {str(error).strip()}") from None
    return fields_of(model, source)


def fields_of(model: Any, source: str) -> Fields:
    mujoco = _import_mujoco(source)
    if not isinstance(model, mujoco.MjModel):
        raise TypeError(
            f"from_mujoco takes a mujoco.MjModel, not {type(model).__name__}; compile an MjSpec first, and use "
            "dynjit.load for a file"
        )
    values = {"version": mujoco.mj_version()}
    values |= {name: getattr(model, name) for name in dir(model) if name.startswith(_ARRAYS_AND_SIZES)}
    values |= {f"opt.{name}": getattr(model.opt, name) for name in dir(model.opt) if not name.startswith("_")}
    for enum in _ENUMS:
        values |= {name: int(value) for name, value in getattr(mujoco, f"mjt{enum}").__members__.items()}
    numbers = {
        name: np.asarray(value, "<f8").tobytes()
        for name, value in values.items()
        if isinstance(value, int | float | np.ndarray) and not name.startswith("name")
    }

    text = bytes(model.names)
    starts = {"model": [0], **{kind: getattr(model, field).tolist() for kind, field in _NAMED.items()}}
    names = {kind: [text[i : text.index(0, i)].decode(errors="replace") for i in at] for kind, at in starts.items()}
    return Fields(numbers, names, source)

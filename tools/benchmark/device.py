"""The GPU, the least time in which it could run a kernel, and the targets for it."""

import ctypes
import json
from pathlib import Path

from machine import BenchmarkError, output_of
from timing import Record

# The numbers of CUdevice_attribute.
ATTRIBUTES = {"kilohertz": 13, "multiprocessors": 16, "memory_kilohertz": 36, "bus_bits": 37, "f32_per_f64": 87}
HALF_WIDTH = ("sm_70", "sm_72", "sm_75", "sm_80")  # 64 f32 lanes in a multiprocessor; later ones have 128.

# The targets: times GRiD's speed by batch, and the per cent of the floor's speed from a batch on.
TIMES_GRID = {16: 1, 1024: 3, 65536: 10}
FLOOR_BATCH = 65536
FLOOR_SHARE = 50


def find(command: Path) -> Record | None:
    """The first GPU. An emulated one has no rates."""
    devices = json.loads(output_of(command, "doctor", "--json"))["devices"]
    if not devices:
        return None
    device = {"name": devices[0]["name"], "emulated": devices[0]["emulated"]}
    if device["emulated"]:
        return device
    return {**device, **peak_rates(devices[0]["architecture"], attributes(ATTRIBUTES))}


def attributes(numbers: dict[str, int], ordinal: int = 0, library: str = "libcuda.so.1") -> dict[str, int]:
    """What the driver says of a GPU, for each name and number of a CUdevice_attribute."""
    driver, value, found = ctypes.CDLL(library), ctypes.c_int(), {}
    for name, number in numbers.items():
        if status := driver.cuInit(0) or driver.cuDeviceGetAttribute(ctypes.byref(value), number, ordinal):
            raise BenchmarkError(f"the driver gave error {status} when asked for the GPU's {name}")
        found[name] = value.value
    return found


def peak_rates(architecture: str, attributes: dict[str, int]) -> Record:
    """Bytes and operations a second, where an FMA is one operation."""
    lanes = attributes["multiprocessors"] * (64 if architecture in HALF_WIDTH else 128)
    f32 = lanes * attributes["kilohertz"] * 1e3
    memory = 2 * attributes["memory_kilohertz"] * 1e3 * attributes["bus_bits"] / 8
    return {"bytes": memory, "f32": f32, "f64": f32 / attributes["f32_per_f64"]}


def floor_ns(device: Record, dtype: str, bytes_per_sample: int, operations: int) -> float:
    """The larger of the memory and arithmetic floors of a sample."""
    return float(1e9 * max(bytes_per_sample / device["bytes"], operations / device[dtype]))

"""Finds the GPU, and the NVRTC of the Python that runs the survey."""

import importlib.util
from pathlib import Path

import device
from machine import BenchmarkError
from timing import Record

from survey.bundle import Bundle, Failed

NVRTC_VARIABLE = "DYNJIT_NVRTC_LIBRARY"
# The numbers of CUdevice_attribute for what one multiprocessor holds.
CAPACITY = {"blocks": 106, "threads": 39, "registers": 82, "shared_bytes": 81}


def wheel_nvrtcs() -> list[Path]:
    """NVIDIA's wheels share the package `nvidia`. The newest release comes first."""
    spec = importlib.util.find_spec("nvidia")
    folders = [Path(folder) for folder in (spec.submodule_search_locations or [])] if spec else []
    return sorted(
        (file for folder in folders for file in folder.glob("*/lib/libnvrtc.so.1?")), key=lambda file: file.name
    )[::-1]


def diagnose(bundle: Bundle) -> Record:
    """What `dynjit doctor` finds. The user's choice of NVRTC comes first, and dynjit's own search last."""
    for library in [] if bundle.env.get(NVRTC_VARIABLE) else wheel_nvrtcs():
        bundle.env[NVRTC_VARIABLE] = str(library)
        machine = dict(bundle.dynjit("doctor"))
        if machine["nvrtc"]["usable"]:
            return machine
        del bundle.env[NVRTC_VARIABLE]
    return dict(bundle.dynjit("doctor"))


def choose(bundle: Bundle, machine: Record, ordinal: int) -> None:
    if not 0 <= ordinal < len(machine["devices"]) or not machine["nvrtc"]["usable"]:
        problem = machine["driver"]["problem"] or machine["nvrtc"]["problem"] or "there is no such device"
        raise Failed(f"cannot use GPU {ordinal}: {problem}")
    gpu, driver = dict(machine["devices"][ordinal]), machine["driver"]["path"]
    gpu["capacity"] = device.attributes(CAPACITY, ordinal, driver)
    if not gpu["emulated"]:
        try:
            gpu["rates"] = device.peak_rates(gpu["architecture"], device.attributes(device.ATTRIBUTES, ordinal, driver))
        except BenchmarkError as error:
            print(f"the tables will have no floors: {error}")
    bundle.gpu, bundle.architecture = gpu, gpu["architecture"]

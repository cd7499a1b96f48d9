"""The cost of a cold build of GRiD, and its kernels' resources. Results are kept, since it takes minutes."""

import hashlib
import json
import re
import tempfile
from pathlib import Path

from cost import cost_of
from machine import BenchmarkError, first_line, output_of, processor, say
from robots import Robot
from timing import Record

# As small a build as GRiD offers: only these algorithms, with no MuJoCo twins and no PyTorch or JAX wrappers.
BUILD = """
import sys, grid_rbd
urdf, base, architecture, cache, *algorithms = sys.argv[1:]
print(grid_rbd.warm_robot("robot", urdf, floating_base=base == "floating", cuda_arch=int(architecture), cache_dir=cache,
                          algorithm_list=algorithms, enable_mujoco_kernels=False)[1])
"""
VERSION = "import importlib.metadata; print('GRiD', importlib.metadata.version('grid-rbd'))"
ENVIRONMENT = {"GRID_RBD_BUILD_JOBS": "1", "NVCC_APPEND_FLAGS": "-Xptxas -v"}


def registers_and_spills(log: str, algorithm: str) -> Record:
    """The least of the kernel's forms, such as those with and without an acceleration."""
    kernel = f"{algorithm}_kernel"
    entries = [
        entry for entry in log.split("Compiling entry function") if f"4grid{len(kernel)}{kernel}I" in entry[:200]
    ]
    if not entries:
        raise BenchmarkError(f"GRiD's build log names no {kernel}")
    patterns = {"registers": r"Used (\d+) registers", "spill_bytes": r"(\d+) bytes spill stores"}
    return {name: min(int(re.findall(pattern, entry)[0]) for entry in entries) for name, pattern in patterns.items()}


def shared_bytes(folder: Path, algorithms: list[str]) -> list[int]:
    """GRiD's header computes them, for the tier that it launches."""
    header, lines = (folder / "grid.cuh").read_text(), ['#include "grid.cuh"']
    for i, name in enumerate(map(str.upper, algorithms)):
        function = f"{name}_DYNAMIC_SHARED_MEM_BYTES"
        has_tiers = re.search(f"int TIER[^\n(]* {function}", header)
        tier = f", grid::launch_cfg<grid::GRID_ALGO_{name}>::TIER" if has_tiers else ""
        lines.append(f"__device__ int probe_{i} = grid::{function}<float{tier}>();")
    (folder / "probe.cu").write_text("\n".join(lines))
    output_of("nice", "-n", 19, "nvcc", "-std=c++17", "-ptx", folder / "probe.cu", "-o", folder / "probe.ptx")
    found = dict(re.findall(r"probe_(\d+) = (\d+);", (folder / "probe.ptx").read_text()))
    return [int(found[str(i)]) for i in range(len(algorithms))]


def cold_build(python: Path, robot: Robot, algorithms: list[str], architecture: str, limit_seconds: float) -> Record:
    with tempfile.TemporaryDirectory(prefix="dynjit-grid-") as cache:
        command = [python, "-c", BUILD, robot.path, robot.base, architecture.removeprefix("sm_"), cache, *algorithms]
        cost, library = cost_of(command, ENVIRONMENT, limit_seconds)
        folder = Path(library.splitlines()[-1]).parent
        log = "".join(file.read_text() for file in folder.glob("build/*.log"))
        kernels = [
            {"algorithm": algorithm, **registers_and_spills(log, algorithm), "shared_bytes": size}
            for algorithm, size in zip(algorithms, shared_bytes(folder, algorithms), strict=True)
        ]
    return {**cost, "kernels": kernels}


def kept_build(
    python: Path, robot: Robot, algorithms: list[str], architecture: str, limit: float, file: Path
) -> Record:
    setup = {
        "version": first_line(python, "-c", VERSION),
        "nvcc": output_of("nvcc", "--version").splitlines()[-1],
        "processor": processor(),
        "urdf_sha256": hashlib.sha256(robot.path.read_bytes()).hexdigest(),
        "base": robot.base,
        "algorithms": algorithms,
        "architecture": architecture,
    }
    kept: list[Record] = json.loads(file.read_text()) if file.exists() else []
    for record in kept:
        if setup.items() <= record.items():
            say(f"{robot.name}: GRiD's figures are from {file}; delete it to measure them again")
            return record
    say(f"{robot.name}: building GRiD, which takes minutes")
    record = {**setup, **cold_build(python, robot, algorithms, architecture, limit)}
    file.write_text(json.dumps([*kept, record], indent=1) + "\n")
    return record

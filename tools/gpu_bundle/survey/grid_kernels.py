"""Compiles GRiD's kernels for a robot, so that the GPU machine needs neither GRiD nor nvcc."""

import hashlib
import json
import re
import tempfile
from pathlib import Path

from grid_build import VERSION
from machine import first_line, output_of
from robots import Robot, for_peers
from tables import DYNAMICS_AND_GRADIENTS

SOURCES = Path(__file__).resolve().parents[1] / "grid"
GENERATE = """
import pathlib, sys
from grid_rbd._compile import generate_grid_cuh
urdf, base, architecture, header, *algorithms = sys.argv[1:]
options = {"floating_base": base == "floating", "cuda_arch": int(architecture), "algorithm_list": algorithms,
           "enable_mujoco_kernels": False}
generate_grid_cuh(pathlib.Path(urdf), options, pathlib.Path(header))
"""
FLAGS = ["-std=c++17", "-O3", "-ftz=true", "-prec-div=false", "-prec-sqrt=false"]  # Those of GRiD's own build.


def build(python: Path, robot: Robot, architecture: str, version: str, result: Path) -> None:
    with tempfile.TemporaryDirectory(prefix="dynjit-grid-") as name:
        work, ptx = Path(name), result / "kernels.ptx"
        robot = for_peers(robot, work)
        words = [robot.path, robot.base, architecture.removeprefix("sm_"), work / "grid.cuh", *DYNAMICS_AND_GRADIENTS]
        output_of(python, "-c", GENERATE, *words)
        nvcc = ["nvcc", *FLAGS, f"-arch={architecture}", f"-I{work}"]
        output_of(*nvcc, "-ptx", SOURCES / "kernels.cu", "-o", ptx)
        output_of(*nvcc, "-cubin", ptx, "-o", result / "kernels.cubin")
        output_of("nvcc", "-std=c++17", f"-I{work}", SOURCES / "tables.cu", "-o", work / "tables")
        model = json.loads(output_of(work / "tables"))
    about = {"version": version, "architecture": architecture, "entries": re.findall(r"\.entry (\w+)", ptx.read_text())}
    (result / "model.json").write_text(json.dumps(model | about))


def kept_kernels(python: Path, robot: Robot, architecture: str, peers_folder: Path) -> Path:
    """A folder of what `build` makes. It is kept, under a hash of all that makes it, since it takes minutes."""
    version = first_line(python, "-c", VERSION)
    digest = hashlib.sha256(repr([version, output_of("nvcc", "--version"), robot.base, architecture]).encode())
    for file in (robot.path, Path(__file__), *sorted(SOURCES.glob("*.cu"))):
        digest.update(file.read_bytes())
    kept = peers_folder / f"grid-kernels-{robot.name}-{digest.hexdigest()[:12]}"
    if not kept.exists():
        with tempfile.TemporaryDirectory(dir=peers_folder) as partial:
            result = Path(partial) / "result"
            result.mkdir()
            build(python, robot, architecture, version, result)
            result.rename(kept)
    return kept

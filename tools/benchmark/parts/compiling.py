"""Cold compiles of GPU kernels, and their resources, beside GRiD's. It needs no GPU."""

import json
import shutil
import tempfile

from cost import cost_of
from grid_build import kept_build
from machine import BenchmarkError, say
from part import Run
from peers import grid_python
from tables import DYNAMICS_AND_GRADIENTS, Report, distinct, figure, ratio, short, where
from timing import Record

SPEEDUP = 10
COSTS = {"cpu_seconds": 1, "seconds": 1, "peak_bytes": 1e-6}
RESOURCES = ("registers", "spill_bytes", "shared_bytes")


def measure(run: Run) -> list[Record]:
    algorithms = run.among(DYNAMICS_AND_GRADIENTS)
    if "grid" in run.peer_names and not shutil.which("nvcc"):
        raise BenchmarkError("GRiD needs nvcc: put the CUDA toolkit on PATH, or leave grid out of --peers")
    python = grid_python(run.peers_folder, install=True) if "grid" in run.peer_names else None
    records = []
    for robot in run.robots if algorithms else []:
        say(f"{robot.name}: compiling")
        command = [run.command, "compile", *robot.arguments, *algorithms, "--arch", run.architecture, "--json"]
        cost, kernels = cost_of(
            command, {"DYNJIT_CACHE_DIR": tempfile.mkdtemp(dir=run.bench.scratch)}, run.limit_seconds
        )
        about = {"robot": robot.name, "architecture": run.architecture}
        records.append({**about, "library": "dynjit", **cost, "kernels": json.loads(kernels)})
        if python:
            kept = run.peers_folder / "grid-builds.json"
            try:
                build = kept_build(python, robot, algorithms, run.architecture, run.limit_seconds, kept)
                records.append({**about, "library": "grid", **build})
            except BenchmarkError as error:
                say(f"{robot.name} has no figures for GRiD: {error}")
    return records


def report(records: list[Record], out: Report) -> None:
    if not records:
        return
    costs, resources = [], []
    for robot in distinct(records, "robot"):
        ours, theirs = [*where(records, robot=robot), {}][:2]
        pairs = [(key, factor, build) for key, factor in COSTS.items() for build in (ours, theirs)]
        speedup = ratio(theirs.get("cpu_seconds"), ours["cpu_seconds"])
        verdict = out.judge(f"{robot}, compiling, times GRiD's speed", speedup, SPEEDUP)
        costs.append(
            [robot, *(figure(build[key] * factor if build else None) for key, factor, build in pairs), verdict]
        )
        for i, kernel in enumerate(ours["kernels"]):
            other = theirs["kernels"][i] if theirs else {}
            cells = [figure(side.get(key)) for key in RESOURCES for side in (kernel, other)]
            resources.append([robot, short(kernel["algorithm"]), *cells, figure(kernel["samples_per_block"])])

    names = ", ".join(short(kernel["algorithm"]) for kernel in records[0]["kernels"])
    note = f"{names} in f32 for {records[0]['architecture']}, from the URDF with nothing cached."
    for version in distinct(records, "version"):
        note += (
            f" {version} builds its NumPy library for only these algorithms, one file at a time, host code included. "
            f"The peak is that of the largest process. The target is {SPEEDUP} times GRiD's speed, in CPU time."
        )
    header = ["Robot", "CPU s", "GRiD's", "Wall s", "GRiD's", "Peak MB", "GRiD's", "Times GRiD"]
    out.table("Compiling for a GPU", note, header, costs, labels=1)
    out.table(
        "GPU kernels' resources",
        "Registers and spill stores of a thread, and shared memory of a block. A block of GRiD's works on one sample.",
        [
            "Robot",
            "Algorithm",
            "Registers",
            "GRiD's",
            "Spilt bytes",
            "GRiD's",
            "Shared bytes",
            "GRiD's",
            "Samples a block",
        ],
        resources,
    )

"""Users' own loops as traced functions: a policy's gradient, MPPI, and the wait for a first result."""

import json
import subprocess
from pathlib import Path

from machine import output_of, say
from part import Run
from tables import Report, figure, where
from timing import Record

SCRIPT = Path(__file__).resolve().parents[2] / "function_benchmark.py"


def measure(run: Run) -> list[Record]:
    if subprocess.run([run.python, "-c", "import dynjit"], capture_output=True, check=False).returncode != 0:
        say(f"functions: skipped, since {run.python} cannot import dynjit; install the package, or pass --python")
        return []
    robot = run.robots[0]
    lines = output_of(run.python, SCRIPT, *robot.arguments).splitlines()
    return [{**json.loads(line), "robot": robot.name} for line in lines]


def report(records: list[Record], out: Report) -> None:
    rows = []

    def add(task: str, measured: str, judged: str, value: float, **target: float) -> None:
        rows.append([task, measured, judged, out.judge(f"{task}, {judged}", value, **target)])

    for policy in where(records, task="policy"):
        times = f"{figure(policy['ms'])} ms, against {figure(policy['jax_ms'])} under `jax.jit`"
        add("A policy's value and gradient", times, "times as fast", policy["jax_ms"] / policy["ms"], least=3)
    for mppi in where(records, task="mppi"):
        add("The MPPI example", f"{figure(mppi['ms'])} ms", "% in the kernel", 100 * mppi["share"], least=85)
    for first in where(records, task="first result"):
        add("Source to first result", f"{figure(first['operations'])} operations", "seconds", first["seconds"], most=1)
    if code := where(records, task="code"):
        sizes = " and ".join(f"{figure(each['lines'])} lines for {figure(each['weights'])} weights" for each in code)
        add("A network's CUDA source", sizes, "growth", code[-1]["lines"] / code[0]["lines"], most=1.1)
    note = "Traced functions on the first robot, by the CPU time of one core."
    out.table("Functions", note, ["Task", "Measured", "Figure", "Value"], rows, labels=3)

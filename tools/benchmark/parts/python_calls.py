"""A call from Python on one sample of NumPy arrays."""

import json
import subprocess
from pathlib import Path

from machine import output_of, say
from part import Run
from tables import Report, figure, short
from timing import Record

SCRIPT = Path(__file__).resolve().parents[2] / "python_benchmark.py"
MICROSECONDS = 3


def measure(run: Run) -> list[Record]:
    if subprocess.run([run.python, "-c", "import dynjit"], capture_output=True, check=False).returncode != 0:
        say(f"python: skipped, since {run.python} cannot import dynjit; install the package, or pass --python")
        return []
    robot = run.robots[0]
    path, *options = robot.arguments
    lines = output_of(run.python, SCRIPT, path, *(run.algorithms or []), *options).splitlines()
    return [{**json.loads(line), "robot": robot.name} for line in lines]


def report(records: list[Record], out: Report) -> None:
    rows = []
    for record in records:
        label = [record["robot"], short(record["algorithm"])]
        call = out.judge(f"{' '.join(label)}, a Python call, µs", record["us_per_call"], most=MICROSECONDS)
        rows.append([*label, call, figure(record["us_per_call_with_out"])])
    note = f"Microseconds a call on one f64 sample of NumPy arrays. The target is {MICROSECONDS}."
    out.table("Python", note, ["Robot", "Algorithm", "New outputs", "With `out=`"], rows)

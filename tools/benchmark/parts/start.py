"""From `Model::load` to a first result on the CPU, in a new process with nothing cached."""

import os
import statistics
import tempfile

from part import Run
from robots import Robot
from tables import Report, figure, short
from timing import Record, Timer

ALGORITHM = "forward_dynamics_gradient"
MILLISECONDS = 300
PROCESSES = 5


def cold_start(run: Run, robot: Robot, algorithm: str) -> Record:
    trials = []
    for _ in range(min(PROCESSES, run.bench.rounds)):
        cache = tempfile.mkdtemp(dir=run.bench.scratch)
        with Timer(run.bench.timer, env={**os.environ, "DYNJIT_CACHE_DIR": cache}) as timer:
            trials.append(timer.ask("start", robot.path, robot.base, algorithm))
    medians = {key: statistics.median_low(trial[key] for trial in trials) for key in trials[0]}
    return {"robot": robot.name, "algorithm": algorithm, **medians}


def measure(run: Run) -> list[Record]:
    return [cold_start(run, robot, algorithm) for robot in run.robots for algorithm in run.algorithms or [ALGORITHM]]


def report(records: list[Record], out: Report) -> None:
    rows = []
    for record in records:
        label = [record["robot"], short(record["algorithm"])]
        most = MILLISECONDS if record["algorithm"] == ALGORITHM else None
        total = out.judge(f"{' '.join(label)}, first result, ms", 1e3 * record["seconds"], most=most)
        rest = 1e3 * record["cpu_seconds"], 1e3 * record["load_cpu_seconds"], record["peak_bytes"] / 1e6
        rows.append([*label, total, *map(figure, rest)])
    out.table(
        "First result",
        f"From `Model::load` to one f32 sample on the CPU, with nothing cached. "
        f"The FD gradient's target is {MILLISECONDS} ms.",
        ["Robot", "Algorithm", "ms", "CPU ms", "of which loading", "Peak MB added"],
        rows,
    )

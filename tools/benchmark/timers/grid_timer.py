"""Times GRiD from host to host through its NumPy binding, in its own interpreter. timer.hpp has the protocol.

Requests: `version`, `open URDF fixed|floating ALGORITHM STATES BATCH`, `time CASE SLICE`.
"""

import importlib.metadata
import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import grid_rbd
import numpy as np

ROWS = 1024
ALGORITHMS = ["inverse_dynamics", "forward_dynamics", "inverse_dynamics_gradient", "forward_dynamics_gradient"]


def read_states(path: str) -> list[list[Any]]:
    """The inputs, and the expected outputs."""
    with open(path, "rb") as file:

        def count() -> int:
            return int(b"".join(iter(lambda: file.read(1).strip(), b"")))

        return [[np.frombuffer(file.read(8 * count())) for _ in range(count())] for _ in range(2)]


def open_case(urdf: str, base: str, algorithm: str, states: str, batch: int) -> tuple[Callable[[], Any], float]:
    robot = grid_rbd.register_robot(
        f"{Path(urdf).stem}_{batch}",
        urdf,
        floating_base=base == "floating",
        max_batch_size=max(batch, ROWS),
        algorithm_list=ALGORITHMS,
        enable_mujoco_kernels=False,
    )
    inputs, expected = read_states(states)
    inputs = [np.resize(rows.astype(np.float32), (batch, rows.size // ROWS)) for rows in inputs]
    nv, is_gradient = robot.nv, algorithm.endswith("_gradient")
    options = {"out": robot.pinned_empty((batch, 2 * nv * nv))} if is_gradient else {}

    def call() -> Any:
        return getattr(robot, algorithm)(*inputs, **options)

    results, errors = call(), []
    for i, wanted in enumerate(expected):
        row = i * (ROWS - 1) // (len(expected) - 1)
        if is_gradient:  # GRiD gives only [d/dq | d/dv].
            start = nv if algorithm.startswith("forward") else 0
            wanted = np.hstack(wanted[start : start + 2 * nv * nv].reshape(2, nv, nv))
        if row < batch:
            errors.append(np.linalg.norm(results[row] - wanted) / np.linalg.norm(wanted))
    return call, float(np.max(errors))


def seconds_per_call(call: Callable[[], Any], slice_seconds: float) -> float:
    call()
    calls, start = 0, time.perf_counter()
    while calls == 0 or time.perf_counter() - start < slice_seconds:
        call()
        calls += 1
    return (time.perf_counter() - start) / calls


def main() -> None:
    replies, sys.stdout = sys.stdout, sys.stderr
    cases: list[tuple[Callable[[], Any], int]] = []
    for line in sys.stdin:
        request, *words = line.rstrip("\n").split("\t")
        reply: object = None
        if request == "version":
            reply = f"GRiD {importlib.metadata.version('grid-rbd')}"
        elif request == "time":
            call, batch = cases[int(words[0])]
            reply = seconds_per_call(call, float(words[1])) / batch
        elif words[2] in ALGORITHMS:
            urdf, base, algorithm, states, size = words
            call, error = open_case(urdf, base, algorithm, states, int(size))
            reply = [len(cases), error]
            cases.append((call, int(size)))
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    main()

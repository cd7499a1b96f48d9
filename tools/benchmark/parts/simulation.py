"""Simulation with contact, and its derivatives, beside MuJoCo's."""

import json
import os
import subprocess
import tempfile

from machine import output_of, say
from part import Run
from peers import SOURCES
from scenes import Scene
from tables import Report, figure, ratio
from timing import Record

UNITS = {"avx512": "AVX-512", "avx2": "AVX2"}
ABSENT = "not run"  # A dash would hide the column.
LOOP_RATIO, VJP_RATIO = 1.2, 4
FIRST_RESULT_SECONDS = {"go1": 0.5}


def measure_scene(run: Run, scene: Scene) -> Record:
    """In a process of its own with nothing cached, so that its first result is a cold one."""
    env = {**os.environ, "DYNJIT_CACHE_DIR": tempfile.mkdtemp(dir=run.bench.scratch)}
    words = [scene.path, "--rounds", run.bench.rounds, "--seed", run.bench.seed, "--units", *run.units]
    record = json.loads(output_of(run.python, "-B", SOURCES / "simulation_timer.py", *words, env=env))
    return {"scene": scene.name, "target": scene.target, "unit": run.units[0], **record}


def measure(run: Run) -> list[Record]:
    if subprocess.run([run.python, "-c", "import dynjit, mujoco"], capture_output=True, check=False).returncode != 0:
        say(f"simulation: skipped, since {run.python} lacks dynjit or mujoco; install dynjit[mujoco], or pass --python")
        return []
    return [measure_scene(run, scene) for scene in run.scenes]


def report_speeds(records: list[Record], widest: str, out: Report) -> None:
    sides = {**UNITS, "f64": "f64", "single": "Batch 1"}
    rates, ratios = [], []
    for record in records:
        name, us = record["scene"], record["us"]
        rates.append([name, figure(record["nv"])])
        rates[-1] += [figure(1e3 / us[side]) if side in us else ABSENT for side in ("mujoco", *sides)]
        ratios.append([name, f"{record['target']:g}" if record["target"] else "-"])
        for side in sides:
            target = record["target"] if side == "avx512" else None
            times = ratio(us["mujoco"], us.get(side))
            ratios[-1].append(out.judge(f"{name}, times MuJoCo's speed", times, least=target) if times else ABSENT)
    note = (
        f"Thousands of steps a second on one thread. dynjit is converged, and MuJoCo {records[0]['mujoco_version']} "
        f"has the file's solver settings. dynjit is in f32 unless marked, and its f64 and batch 1 use {widest}."
    )
    out.table("Simulation", note, ["Scene", "nv", "MuJoCo", *sides.values()], rates, labels=1)
    note = "The targets are for AVX-512"
    note += "." if records[0]["unit"] == "avx512" else ", which this run did not have, so none of them is judged."
    out.table("Simulation, in times MuJoCo's speed", note, ["Scene", "Target", *sides.values()], ratios, labels=1)


def report_costs(records: list[Record], widest: str, out: Report) -> None:
    rows = []
    for record in records:
        name, loop, vjp = record["scene"], record["loop_us"], record["vjp_us"]
        seconds = record["first_result_seconds"]
        rows.append(
            [
                name,
                out.judge(f"{name}, a loop against simulate", loop["loop"] / loop["simulate"], most=LOOP_RATIO),
                out.judge(f"{name}, simulate_vjp against simulate", vjp["vjp"] / vjp["simulate"], most=VJP_RATIO),
                out.judge(f"{name}, first result, s", seconds, most=FIRST_RESULT_SECONDS.get(name)),
            ]
        )
    note = (
        f"In f32 with {widest}. A function that loops over `simulate_step` with `a_guess` and a cost may take "
        f"{LOOP_RATIO} times as long as `simulate`, and `simulate_vjp` of 50 steps {VJP_RATIO} times. "
        "The first result is timed from `dynjit.load`."
    )
    out.table("Simulation in use", note, ["Scene", "Loop", "`simulate_vjp`", "First result, s"], rows, labels=1)


def report_gradients(records: list[Record], widest: str, out: Report) -> None:
    rows = []
    for record in records:
        theirs, *ours = (record["gradient_us"].get(side) for side in ("mujoco", "f32", "f64"))
        rows.append([record["scene"], *map(figure, (theirs, *ours, *(ratio(theirs, us) for us in ours)))])
    note = (
        f"Microseconds for A and B of one state, with {widest}, beside the one-sided differences of MuJoCo's "
        "`mjd_transitionFD`. That refuses a scene with RK4."
    )
    header = ["Scene", "MuJoCo", "f32", "f64", "Times as fast, f32", "Times as fast, f64"]
    out.table("`simulate_step_gradient`", note, header, rows, labels=1)


def report(records: list[Record], out: Report) -> None:
    for section in (report_speeds, report_costs, report_gradients) if records else ():
        section(records, UNITS.get(records[0]["unit"], "no vector unit"), out)

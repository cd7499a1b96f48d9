"""Holds each scene's `simulate` to the results that MuJoCo gave while packing, and times it beside MJX."""

import importlib.util
import json
import math
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from robots import Robot
from tables import Report, distinct, figure, ratio, where
from timing import TOLERANCES, Record

from survey.bundle import Bundle, Failed, Skipped
from survey.jobs import Job
from survey.kernel import STEPS, Kernel
from survey.probe import EMULATED_BATCH, EMULATED_STATES, TIMING, all_right, dynjit_side, measure
from survey.stages.checks import flat


@dataclass(frozen=True)
class Simulation(Kernel):
    """Its robot is a saved function, which pack_scenes.py made."""

    is_brief: bool = False  # For the emulated driver.

    def compile(self, bundle: Bundle) -> Record:
        return dict(bundle.dynjit("compile", self.robot.path, *self.flags, f"--arch={bundle.architecture}")[0])

    def workload(self) -> Record:
        stored = json.loads(self.robot.path.with_suffix(".json").read_text())
        states, steps = (EMULATED_STATES, STEPS) if self.is_brief else (len(stored["q"]), len(stored["ctrl"][0]))
        ctrl, *paths = ([path[:steps] for path in stored[name][:states]] for name in ("ctrl", "q_path", "v_path"))
        return {
            "function": str(self.robot.path),
            "algorithm": self.algorithm,
            "dtype": self.dtype,
            "states": states,
            "steps": steps,
            "tolerance": TOLERANCES[self.dtype],
            "inputs": [flat(stored["q"][:states]), flat(stored["v"][:states]), flat(ctrl)],
            "wanted": [flat(list(both)) for both in zip(*paths, strict=True)],
        }


def check_and_time(bundle: Bundle, kernel: Simulation) -> list[Record]:
    about = {"steps": kernel.workload()["steps"], "report": kernel.compile(bundle)}
    return all_right(measure(bundle, kernel, {kernel.expected_batch: [dynjit_side("dynjit", kernel, about)]}, TIMING))


def time_mjx(bundle: Bundle, scene: Path, batch: int) -> list[Record]:
    """Beside the emulated driver it runs a small batch on the CPU, and keeps no time."""
    if not all(map(importlib.util.find_spec, ("jax", "mujoco", "mujoco.mjx"))):
        raise Skipped("this Python lacks MJX, so dynjit is timed alone; install mujoco-mjx and JAX's CUDA build")
    output = bundle.scratch / "mjx.json"
    on_gpu = [f"--batch={batch}", f"--device={bundle.gpu['ordinal']}"]
    words = [f"--batch={min(batch, EMULATED_BATCH)}", "--platform=cpu"] if bundle.emulated else on_gpu
    bundle.execute(sys.executable, bundle.folder / "mjx_timer.py", scene.with_suffix(".xml"), output, *words)
    found = json.loads(output.read_text())
    if "skipped" in found:
        raise Skipped(found["skipped"])
    if not math.isfinite(found["error"]):
        raise Failed("a rollout of MJX is not finite, so its time was not kept")
    times = found.pop("times")
    record = {"robot": scene.stem, "algorithm": "simulate", "batch": batch, "label": "MJX", **found}
    return [record if bundle.emulated else record | times]


def lack_scenes() -> None:
    raise Skipped("the bundle has no scenes; name MJCF files in SCENES when packing")


def jobs(bundle: Bundle) -> Iterator[Job]:
    """Each batch costs both sides a long compile, so only the two largest run. dynjit's checks come first."""
    if not bundle.scenes:
        yield Job("scenes to simulate", lack_scenes)
    cases = [(scene, batch) for batch in sorted(bundle.batches, reverse=True)[:2] for scene in bundle.scenes]
    for scene, batch in cases:
        kernel = Simulation(Robot(scene), "simulate", expected_batch=batch, is_brief=bundle.emulated)
        yield Job(f"{scene.stem} simulate at batch {batch}", partial(check_and_time, bundle, kernel), [kernel])
    for scene, batch in cases:
        yield Job(f"{scene.stem} in MJX at batch {batch}", partial(time_mjx, bundle, scene, batch))


def tables(records: list[Record], _: Record, out: Report) -> None:
    rows, timed = [], [record for record in records if "wait_us" in record]
    for scene in distinct(timed, "robot"):
        for batch in sorted(distinct(where(timed, robot=scene), "batch")):
            sides = [next(iter(where(timed, robot=scene, batch=batch, label=side)), None) for side in ("dynjit", "MJX")]
            ours, theirs = (batch * side["steps"] / side["wait_us"] if side else None for side in sides)
            errors = [f"{side['error']:.0e}" if side else "-" for side in sides]
            rows.append([scene, *map(figure, (batch, ours, theirs, ratio(ours, theirs))), *errors])
    versions = distinct(where(timed, label="MJX"), "version")
    note = (
        "Millions of steps a second in f32, by the time to launch and wait. An error is the worst rollout's against "
        "converged MuJoCo. dynjit is converged"
    )
    note += f", and MJX {versions[0]} has the file's solver settings." if versions else ". MJX was not timed."
    header = ["Scene", "Batch", "dynjit", "MJX", "Times as fast", "dynjit's error", "MJX's error"]
    out.table("Simulation", note, header, rows, labels=1)

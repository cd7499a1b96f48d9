"""Times one scene's simulation beside MuJoCo's, on one thread, and prints a JSON record."""

import argparse
import json
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import mujoco
import mujoco_motion as motion
import numpy as np
from mujoco_motion import Array

import dynjit

Record = dict[str, Any]
Side = tuple[Callable[[], object], int]  # A call, and the steps that it takes.

RUNS, STEPS = 128, 250
SINGLE_RUNS = 16  # Of those, called one by one.
VJP_STEPS, CHECKED_STEPS = 50, 10
TOLERANCE = 1e-2  # Of the median sample. A few may differ more: where a contact begins, or between two boxes.


def microseconds_a_step(sides: dict[str, Side], rounds: int) -> dict[str, float]:
    """By this thread's CPU time. The sides take turns, so that a busy machine slows them alike."""
    times: dict[str, list[float]] = {name: [] for name in sides}
    for _ in range(rounds):
        for name, (call, steps) in sides.items():
            began = time.thread_time()
            call()
            times[name].append(1e6 * (time.thread_time() - began) / steps)
    return {name: statistics.median(each) for name, each in times.items()}


def checked(what: str, got: tuple[Array, ...], wanted: tuple[Array, ...]) -> float:
    error = float(np.median(motion.errors(got, wanted)))
    if not error <= TOLERANCE:
        sys.exit(f"{what} is wrong by {error:.1e}, where {TOLERANCE:.0e} is allowed, so it was not timed")
    return error


def cast(dtype: str, *arrays: Array) -> list[Array]:
    return [np.ascontiguousarray(array, dtype) for array in arrays]


class Timer:
    def __init__(self, path: Path, args: argparse.Namespace) -> None:
        self.path, self.units, self.rounds = path, args.units, args.rounds
        self.m = motion.load(path)
        self.d = mujoco.MjData(self.m)
        self.from_rest = (*motion.start_of(self.m), motion.random_controls(self.m, args.seed, RUNS, STEPS))
        self.under_way = motion.under_way(self.m, args.seed, RUNS, VJP_STEPS)

    def load(self, unit: Any = None) -> dynjit.Model:
        return dynjit.load(self.path, threads=1, vector_unit=unit or self.units[0], skip_unsupported_pairs=True)

    def first_result(self) -> Record:
        q, v, controls = cast("float32", *self.from_rest)
        began = time.perf_counter()
        self.load().simulate(q, v, controls[0, :1])
        return {"first_result_seconds": time.perf_counter() - began}

    def speeds(self) -> Record:
        q, v, controls = self.under_way
        brief = q, v, controls[:, :CHECKED_STEPS]
        wanted, errors = motion.rollout(motion.converged(self.m), self.d, *brief), {}
        sides: dict[str, Side] = {"mujoco": (partial(motion.rollout, self.m, self.d, *self.from_rest), RUNS * STEPS)}
        for name, unit, dtype in [*((unit, unit, "float32") for unit in self.units), ("f64", None, "float64")]:
            kernel = self.load(unit).kernel("simulate")
            errors[name] = checked(f"simulate ({name})", kernel(*cast(dtype, *brief)), wanted)
            sides[name] = partial(kernel, *cast(dtype, *self.from_rest)), RUNS * STEPS
            if not np.isfinite(kernel(*cast(dtype, *self.from_rest)).q_path).all():
                sys.exit(f"a rollout of simulate ({name}) is not finite, so it was not timed")

        single = self.load().kernel("simulate")
        alone = [single(*cast("float32", *sample)) for sample in zip(*brief, strict=True)]
        errors["single"] = checked("simulate (batch 1)", tuple(map(np.array, zip(*alone, strict=True))), wanted)
        q, v, controls = cast("float32", *self.from_rest)
        sides["single"] = lambda: [single(q, v, run) for run in controls[:SINGLE_RUNS]], SINGLE_RUNS * STEPS
        return {"us": microseconds_a_step(sides, min(self.rounds, 3)), "errors": errors}

    def loop(self) -> Record:
        model = self.load()

        def cost(q: Array, v: Array, controls: Array) -> Any:
            def step(state: tuple[Array, Array, Array, Any], ctrl: Array) -> tuple[Any, None]:
                q, v, a, total = state
                after = model.simulate_step(q, v, ctrl, a_guess=a)
                total = total + np.sum((after.q_next - model.neutral()) ** 2) + 0.01 * after.v_next @ after.v_next
                return (after.q_next, after.v_next, after.a, total), None

            return dynjit.scan(step, (q, v, np.zeros(model.nv), 0.0), controls)[0][3]

        function = dynjit.function(q=model.nq, v=model.nv, controls=("T", model.nu))(cost)
        function = function.with_options(threads=1, vector_unit=self.units[0])
        q, v = model.simulate(*self.under_way)
        wanted = np.sum((q - model.neutral()) ** 2, axis=(1, 2)) + 0.01 * np.sum(v**2, axis=(1, 2))
        checked("the loop's cost", (function(*self.under_way),), (wanted,))
        return {"loop_us": self.beside_simulate("loop", function, cast("float32", *self.from_rest))}

    def vjp(self) -> Record:
        kernel = self.load().kernel("simulate_vjp")
        bars = [np.ones((RUNS, VJP_STEPS, size), np.float32) for size in (self.m.nq, self.m.nv)]
        if not all(np.isfinite(bar).all() for bar in kernel(*self.under_way, *bars)):
            sys.exit("a result of simulate_vjp is not finite, so it was not timed")
        return {"vjp_us": self.beside_simulate("vjp", lambda *inputs: kernel(*inputs, *bars), list(self.under_way))}

    def beside_simulate(self, name: str, call: Callable[..., object], inputs: list[Array]) -> dict[str, float]:
        calls, steps = {name: call, "simulate": self.load().kernel("simulate")}, RUNS * inputs[2].shape[1]
        sides: dict[str, Side] = {name: (partial(call, *inputs), steps) for name, call in calls.items()}
        return microseconds_a_step(sides, min(self.rounds, 5))

    def differences(self, m: Any, q: Array, v: Array, ctrl: Array) -> tuple[Array, Array]:
        """One-sided, which is MuJoCo's cheapest."""
        A, B = np.zeros((len(q), 2 * m.nv, 2 * m.nv)), np.zeros((len(q), 2 * m.nv, m.nu))
        for i in range(len(q)):
            self.d.qpos[:], self.d.qvel[:], self.d.ctrl[:] = q[i], v[i], ctrl[i]
            mujoco.mj_normalizeQuat(m, self.d.qpos)
            mujoco.mj_forward(m, self.d)
            self.d.qacc_warmstart[:] = self.d.qacc
            mujoco.mjd_transitionFD(m, self.d, 1e-6, False, A[i], B[i], None, None)
        return A, B

    def gradient(self) -> Record:
        q, v, controls = self.under_way
        states, kernel = (q, v, controls[:, 0]), self.load().kernel("simulate_step_gradient", outputs=["A", "B"])
        sides: dict[str, Side] = {
            name: (partial(kernel, *cast(dtype, *states)), RUNS)
            for name, dtype in (("f32", "float32"), ("f64", "float64"))
        }
        results: dict[str, Any] = {name: call() for name, (call, _) in sides.items()}
        if self.m.opt.integrator == mujoco.mjtIntegrator.mjINT_RK4:  # mjd_transitionFD refuses it.
            checked("simulate_step_gradient (f32)", results["f32"], results["f64"])
        else:
            wanted = self.differences(motion.converged(self.m), *(array[::8] for array in states))
            for name, (A, B) in results.items():
                checked(f"simulate_step_gradient ({name})", (A[::8], B[::8]), wanted)
            sides["mujoco"] = partial(self.differences, self.m, *states), RUNS
        return {"gradient_us": microseconds_a_step(sides, min(self.rounds, 3))}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scene", type=Path, help="an MJCF or a URDF")
    parser.add_argument("--units", nargs="+", default=["auto"], help="vector units, the widest first")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        try:
            timer = Timer(motion.as_mjcf(args.scene, Path(folder)), args)
            record = {"nv": timer.m.nv, "mujoco_version": mujoco.__version__, **timer.first_result()}
            print(json.dumps(record | timer.speeds() | timer.loop() | timer.vjp() | timer.gradient()))
        except ValueError as refusal:
            sys.exit(str(refusal))


if __name__ == "__main__":
    main()

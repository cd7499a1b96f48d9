#!/usr/bin/env python3
"""The quadruped trots under sampling MPC. One function draws a plan, simulates it with contact and scores it."""

import argparse
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
from matplotlib.figure import Figure

import dynjit

Array = npt.NDArray[Any]

QUADRUPED = Path(__file__).resolve().parents[1] / "robots" / "quadruped.urdf"
LEGS = ("front_left", "front_right", "rear_left", "rear_right")
FEET = [f"{leg}_foot" for leg in LEGS]
CROUCH = np.tile([0, 0.7, -1.4], 4)
HEIGHT, FOOT_RADIUS = 0.34, 0.022  # m
WEIGHT = 156  # N
PERIOD, LIFT = 0.4, 0.08  # A stride's seconds, and the metres by which a foot should rise.
PHASES = np.array([0, 0.5, 0.5, 0])  # Diagonal feet swing together.

DT = 0.02  # s, of a control step
HORIZON = round(PERIOD / DT)
SAMPLES = 256
KNOTS = 7
NOISE = np.tile([0.02, 0.05, 0.08], 4)  # rad
TEMPERATURE = 0.1  # As a share of the spread of the costs.
SPLINE = np.array([np.interp(range(HORIZON), np.linspace(0, HORIZON - 1, KNOTS), unit) for unit in np.eye(KNOTS)]).T


def quadruped(timestep: float) -> dynjit.Model:
    """Each control is a joint's target angle."""
    return dynjit.load(QUADRUPED, floating_base=True, ground=True, servo=(60, 1.5), timestep=timestep)


MODEL = quadruped(DT / 2)


def cost_of(q: Array, v: Array, loads: Array, now: Any, speed: Any) -> Any:
    """It says when each foot should be in the air. How the joints move, and where the feet land, is left to the MPC."""
    swing = np.sin(2 * np.pi * (now / PERIOD + PHASES))
    heights = MODEL.frame_pose(q, frames=FEET).position[:, 2] - FOOT_RADIUS
    feet = 400 * (heights - LIFT * np.maximum(swing, 0)) ** 2 + 1e-4 * (loads - WEIGHT / 2 * (swing < 0)) ** 2
    trunk = 200 * (q[2] - HEIGHT) ** 2 + 100 * q[3:6] @ q[3:6] + 0.05 * v[3:6] @ v[3:6]
    travel = 5 * ((v[0] - speed) ** 2 + v[1:3] @ v[1:3])
    return np.sum(feet) + trunk + travel + 0.5 * np.sum((q[7:] - CROUCH) ** 2)


@dynjit.function(q=19, v=18, plan=(HORIZON, 12), now=(), speed=(), sample=())  # type: ignore[untyped-decorator]
def try_a_change(q: Array, v: Array, plan: Array, now: Any, speed: Any, sample: Any) -> tuple[Any, Array]:
    """The cost of the plan with one random change, and that change at the knots."""
    change = NOISE * dynjit.random_normal(0, sample, (KNOTS, 12))

    def step(state: tuple[Array, Array, Array, Any], row: tuple[Array, Array]) -> tuple[Any, Any]:
        (q, v, a, now), (targets, blend) = state, row
        # The last acceleration starts the contact solver near its answer.
        after = MODEL.simulate_step(q, v, targets + blend @ change, a_guess=a, substeps=2, frames=FEET)
        cost = cost_of(q, v, after.contact_force[:, 2], now, speed)
        return (after.q_next, after.v_next, after.a, now + DT), cost

    _, costs = dynjit.scan(step, (q, v, np.zeros(18), now), (plan, SPLINE))
    return np.mean(costs), change


class Controller:
    def __init__(self, speed: float) -> None:
        self.speed = speed
        self.samples = np.arange(SAMPLES, dtype=np.float32)
        self.plan = np.tile(CROUCH, (HORIZON, 1))

    def targets(self, q: Array, v: Array, now: float) -> Array:
        q, v, plan = (array.astype(np.float32) for array in (q, v, self.plan))  # Twice the samples to a vector.
        costs, changes = try_a_change(q, v, plan, now, self.speed, self.samples)
        self.samples += SAMPLES  # New numbers give new noise.
        costs = np.nan_to_num(costs, nan=np.inf)  # A rollout that diverged gets no weight.
        excess = costs - costs.min()
        weights = np.exp(-excess / (TEMPERATURE * np.median(excess)))
        best: Array = self.plan + SPLINE @ np.tensordot(weights / weights.sum(), changes, 1)
        self.plan = np.roll(best, -1, axis=0)  # The plan is one stride long, so its start is a good guess for its end.
        return np.asarray(best[0])


@dataclass
class Run:
    times: Array
    path: Array
    loads: Array  # The ground's upward force on each foot.


def trot(speed: float, seconds: float) -> Run:
    """The simulated robot takes ten steps for each control, where the controller's rollouts take two."""
    robot, controller = quadruped(DT / 10), Controller(speed)
    q, v = np.concatenate([[0, 0, 0.36, 0, 0, 0, 1], CROUCH]), np.zeros(robot.nv)
    times, path, loads = DT * np.arange(round(seconds / DT)), [], []
    for now in times:
        after = robot.simulate_step(q, v, controller.targets(q, v, float(now)), substeps=10, frames=FEET)
        path.append(q)
        loads.append(after.contact_force[:, 2])
        q, v = after.q_next, after.v_next
    return Run(times, np.array(path), np.array(loads))


def plot(run: Run, path: Path) -> None:
    figure = Figure(figsize=(11, 4.5), layout="constrained")
    sticks, gait = figure.subplots(2, 1)
    joints = [f"{leg}_{link}" for leg in LEGS for link in ("thigh", "shank", "foot")]
    shown = len(run.times) - 1 - HORIZON // 6 * np.arange(7)[::-1]  # The last stride.
    poses = MODEL.frame_pose(run.path[shown], frames=joints).position.reshape(-1, 4, 3, 3)
    for place, (row, legs) in enumerate(zip(shown, poses, strict=True)):
        x, z = legs[..., 0] - run.path[row, 0] + 0.75 * place, legs[..., 2]
        for leg in (0, 2, 1, 3):  # The left legs are behind.
            sticks.plot(x[leg], z[leg], ".-", color=f"C{int(2 * PHASES[leg])}", linewidth=2)
        sticks.plot(x[[1, 3], 0], z[[1, 3], 0], color="0.3", linewidth=6, solid_capstyle="round")
    labels = [f"{run.times[row]:.2f} s, {run.path[row, 0]:.2f} m" for row in shown]
    sticks.set_xticks(0.75 * np.arange(len(shown)), labels)
    sticks.set(aspect="equal", ylim=(0, 0.45), ylabel="height (m)", title="The last stride")
    for leg, load in enumerate(run.loads.T):
        height = 0.45 * load / run.loads.max()
        gait.fill_between(run.times, leg - height, leg + height, step="mid", color=f"C{int(2 * PHASES[leg])}", lw=0)
    gait.set_yticks(range(4), [leg.replace("_", " ") for leg in LEGS])
    gait.set(xlabel="time (s)", title=f"The ground's force on each foot, up to {run.loads.max():.0f} N")
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--speed", type=float, default=0.6, help="forwards, in metres a second")
    parser.add_argument("--seconds", type=float, default=4, help="how long it trots")
    parser.add_argument("--plot", type=Path, default=Path("trot.png"), help="the picture to write")
    options = parser.parse_args()
    if not options.seconds >= 2 * PERIOD:
        parser.error(f"--seconds must be at least {2 * PERIOD:g}, since the first stride is not measured")

    run = trot(options.speed, options.seconds)
    plot(run, options.plot)
    steady = run.times >= PERIOD
    times, path, down = run.times[steady], run.path[steady], run.loads[steady] > 0
    pairs = [(down == (phase == PHASES)).all(axis=1) for phase in (0, 0.5)]
    print(f"speed: {(path[-1, 0] - path[0, 0]) / (times[-1] - times[0]):.2f} m/s")
    print(f"lowest trunk: {path[:, 2].min():.3f} m")
    print("time on one diagonal pair alone, and on the other:", *(f"{100 * pair.mean():.0f}" for pair in pairs), "%")
    print(f"plot: {options.plot}")


if __name__ == "__main__":
    main()

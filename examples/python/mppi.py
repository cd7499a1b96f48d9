#!/usr/bin/env python3
"""Sampling MPC (MPPI) brings the arm's tool to a target. One function draws a plan, rolls it out and scores it."""

import argparse
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
from matplotlib.figure import Figure

import dynjit

Array = npt.NDArray[np.float64]

ARM = Path(__file__).resolve().parents[1] / "robots" / "arm.urdf"
START = np.array([0, 0.4, 0, -1.2, 0, 0.8, 0])
TARGET = (0.15, 0.5, 0.35)
DT = 0.02  # s, of both a control step and a step of a rollout
HORIZON = 25
SAMPLES = 512
KNOTS = 4  # Noise that is linear between a few knots explores further than white noise.
NOISE = 2.5  # rad/s^2
NEAR = 0.15  # m. Closer than this the noise shrinks, so that the tool settles.
TEMPERATURE = 0.15  # As a share of the spread of the costs.


# The controller plans the torque beyond gravity compensation, so its rollouts have no gravity.
MODEL = dynjit.load(ARM, gravity=[0, 0, 0])
SPLINE = np.array([np.interp(range(HORIZON), np.linspace(0, HORIZON - 1, KNOTS), unit) for unit in np.eye(KNOTS)]).T


def distance_to(target: Array, q: Array) -> Any:
    return np.linalg.norm(MODEL.frame_pose(q, frames="tool").position[0] - target)


@dynjit.function(q=7, v=7, plan=(HORIZON, 7), target=3, seed=(), sample=())  # type: ignore[untyped-decorator]
def try_a_change(q: Array, v: Array, plan: Array, target: Array, seed: Any, sample: Any) -> tuple[Any, Array]:
    """The cost of the plan with one random change, and that change at the knots."""
    noise = NOISE * np.clip(distance_to(target, q) / NEAR, 0.1, 1)
    # Drawing accelerations gives the light wrist and the heavy shoulder each a torque of their own scale.
    change = noise * dynjit.random_normal(seed, sample, (KNOTS, 7)) @ MODEL.mass_matrix(q)

    def step(state: tuple[Array, Array, Any], row: tuple[Array, Array]) -> tuple[tuple[Array, Array, Any], None]:
        (q, v, total), (torque, blend) = state, row
        q, v = MODEL.step(q, v, torque + blend @ change, DT)
        past_limits = np.abs(q - np.clip(q, MODEL.lower, MODEL.upper)).sum()
        return (q, v, total + distance_to(target, q) + 10 * past_limits + 0.02 * v @ v), None

    (q, v, total), _ = dynjit.scan(step, (q, v, 0.0), (plan, SPLINE))
    return total / HORIZON + 0.02 * v @ v, change


class Controller:
    def __init__(self, target: Array, seed: int) -> None:
        self.target = target
        self.seed = seed
        self.samples = np.arange(SAMPLES, dtype=np.float64)
        self.plan = np.zeros((HORIZON, MODEL.nv))

    def torque(self, q: Array, v: Array) -> Array:
        # Only the samples' numbers have a batch axis, so all the rollouts share the rest.
        costs, changes = try_a_change(q, v, self.plan, self.target, self.seed, self.samples)
        self.samples += SAMPLES  # New numbers give new noise.
        excess = costs - costs.min()
        weights = np.exp(-excess / (TEMPERATURE * np.partition(excess, SAMPLES // 2)[SAMPLES // 2]))
        best: Array = self.plan + SPLINE @ (weights @ changes.reshape(SAMPLES, -1) / weights.sum()).reshape(KNOTS, -1)
        self.plan = np.concatenate([best[1:], np.zeros((1, MODEL.nv))])
        return np.asarray(best[0])


@dataclass
class Run:
    times: Array
    distances: Array
    torques: Array
    final_speed: float


def reach(target: Array, seconds: float, seed: int) -> Run:
    """The simulated arm has gravity and a finer integrator, which the controller's rollouts lack."""
    arm, controller = dynjit.load(ARM), Controller(target, seed)
    q, v = START, np.zeros(arm.nv)
    times = DT * np.arange(1, round(seconds / DT) + 1, dtype=np.float64)
    path, torques = [], []
    for _ in times:
        torques.append(controller.torque(q, v) + arm.gravity_torque(q))
        q, v = arm.step(q, v, torques[-1], DT, integrator="rk4")
        path.append(q)
    tool = arm.frame_pose(np.array(path), frames="tool").position[:, 0]
    return Run(times, np.linalg.norm(tool - target, axis=-1), np.array(torques), float(np.abs(v).max()))


def plot(run: Run, path: Path) -> None:
    figure = Figure(figsize=(10, 4), layout="constrained")
    distance, torque = figure.subplots(1, 2)
    distance.semilogy(run.times, 1e3 * run.distances)
    distance.set(xlabel="time (s)", ylabel="distance to the target (mm)")
    torque.plot(run.times, run.torques, label=[f"joint {j + 1}" for j in range(run.torques.shape[1])])
    torque.set(xlabel="time (s)", ylabel="torque (N m)")
    figure.legend(loc="outside right center")
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", type=float, nargs=3, default=TARGET, metavar=("X", "Y", "Z"), help="in metres")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--plot", type=Path, default=Path("mppi.png"), help="the picture to write")
    options = parser.parse_args()

    run = reach(np.array(options.target), 3.0, options.seed)
    plot(run, options.plot)
    print(f"first distance: {1e3 * run.distances[0]:.1f} mm")
    print(f"largest distance in the last second: {1e3 * run.distances[run.times > run.times[-1] - 1].max():.1f} mm")
    print(f"last speed: {run.final_speed:.3f} rad/s")
    print(f"plot: {options.plot}")


if __name__ == "__main__":
    main()

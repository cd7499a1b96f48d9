#!/usr/bin/env python3
"""Finds the ground's friction from a noisy log of the quadruped's motion, by gradients through contact."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
from matplotlib.figure import Figure

import dynjit

Array = npt.NDArray[np.float64]

QUADRUPED = Path(__file__).resolve().parents[1] / "robots" / "quadruped.urdf"
MODEL = dynjit.load(QUADRUPED, floating_base=True, ground=True, servo=(60, 1.5))
CROUCH = np.tile([0, 0.7, -1.4], 4)
START = np.concatenate([[0, 0, 0.36, 0, 0, 0, 1], CROUCH])
STEPS = 25  # In each piece of the log. Short pieces that start from logged states keep the loss smooth.
POSITION_NOISE, VELOCITY_NOISE = 2e-4, 0.02  # m or rad, and the same a second
FIRST_GUESS = 1.0


def simulate(friction: Any, q: Array, v: Array, targets: Array) -> Any:
    """Where two shapes touch, the larger friction counts. So the feet get this one, as well as the ground."""
    others = MODEL.parameter("geom_friction")  # After sliding come twisting and rolling.
    return MODEL.simulate(q, v, targets, geom_friction=np.where([True, False, False], friction, others))


def scuffing(seconds: float, rng: np.random.Generator) -> Array:
    """Targets that swing each leg at its own rate. Only feet that slip tell anything about friction."""
    times = np.arange(0, seconds, MODEL.timestep)[:, None]
    return np.asarray(CROUCH + np.tile([0.15, 0.15, 0], 4) * np.sin(rng.uniform(10, 20, MODEL.nu) * times))


def record(friction: float, targets: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Stands for the real robot. Row t is the measured state after `targets[t]` was applied."""
    q, v = simulate(friction, START, np.zeros(MODEL.nv), targets)
    return MODEL.integrate(q, rng.normal(0, POSITION_NOISE, v.shape)), v + rng.normal(0, VELOCITY_NOISE, v.shape)


@dynjit.function(friction=(), q=19, v=18, targets=(STEPS, 12), logged=(STEPS, 18))  # type: ignore[untyped-decorator]
def mismatch(friction: Any, q: Array, v: Array, targets: Array, logged: Array) -> Any:
    """Of one piece of the log: the mean square error of its simulated velocities."""
    return np.mean((simulate(friction, q, v, targets).v_path - logged) ** 2)


def pieces_of(q: Array, v: Array, targets: Array) -> tuple[Array, ...]:
    starts = np.arange(0, len(q) - STEPS, STEPS)
    rows = starts[:, None] + 1 + np.arange(STEPS)
    return q[starts], v[starts], targets[rows], v[rows]


def identify(pieces: tuple[Array, ...]) -> Array:
    """Each guess with its loss and slope. The steps go downhill, and halve once the minimum has been passed."""
    loss_and_slope = dynjit.value_and_grad(mismatch, "friction")
    friction, step, passed, trail = FIRST_GUESS, 0.3, False, list[list[float]]()
    while step > 1e-3 and len(trail) < 30:
        loss, slope = (float(np.mean(each)) for each in loss_and_slope(friction, *pieces))
        passed = passed or (bool(trail) and slope * trail[-1][2] < 0)
        trail.append([friction, loss, slope])
        step /= 2 if passed else 1
        friction *= np.exp(-step * np.sign(slope))  # In proportion, so that it stays positive.
    return np.array(trail)


def plot(trail: Array, pieces: tuple[Array, ...], paths: dict[str, Array], path: Path) -> None:
    figure = Figure(figsize=(11, 4), layout="constrained")
    losses, slide = figure.subplots(1, 2)
    frictions = np.linspace(0.7 * trail[:, 0].min(), 1.1 * trail[:, 0].max(), 40)
    losses.plot(frictions, mismatch(frictions[:, None], *pieces).mean(axis=1), color="0.7", linewidth=3, label="loss")
    ends = np.array([[-0.04], [0.04]])
    tangents = losses.plot(trail[:, 0] + ends, trail[:, 1] + ends * trail[:, 2], color="C1", linewidth=1)
    tangents[0].set_label("the gradient at each guess")
    losses.plot(trail[:, 0], trail[:, 1], ".", color="C1")
    losses.set(xlabel="friction", ylabel="mean square error of the velocities")
    losses.legend()
    for (name, q), style in zip(paths.items(), ({"color": "0.7", "linewidth": 4}, {}, {}), strict=True):
        foot = MODEL.frame_pose(q, frames="front_left_foot").position[:, 0]
        slide.plot(MODEL.timestep * np.arange(len(q)), foot[:, 0], label=name, **style)
    slide.set(xlabel="time (s), on a motion that the fit has not seen", ylabel="x of a front foot (m)")
    slide.legend()
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--friction", type=float, default=0.35, help="of the simulated ground")
    parser.add_argument("--plot", type=Path, default=Path("friction.png"), help="the picture to write")
    options = parser.parse_args()

    rng = np.random.default_rng(0)
    targets = scuffing(3, rng)
    pieces = pieces_of(*record(options.friction, targets, rng), targets)
    trail = identify(pieces)
    estimate = trail[-1, 0]

    targets = scuffing(1.5, rng)
    logged, _ = record(options.friction, targets, rng)
    guesses = {"with the first guess": FIRST_GUESS, "with the estimate": estimate}
    paths = {name: simulate(guess, START, np.zeros(MODEL.nv), targets).q_path for name, guess in guesses.items()}
    plot(trail, pieces, {"logged": logged, **paths}, options.plot)
    print(f"friction: {estimate:.4f}")
    print(f"gradients: {len(trail)}")
    for name, q in paths.items():
        print(f"trunk's error {name}: {1e3 * np.linalg.norm(q[:, :3] - logged[:, :3], axis=1).mean():.1f} mm")
    print(f"plot: {options.plot}")


if __name__ == "__main__":
    main()

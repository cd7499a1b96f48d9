#!/usr/bin/env python3
"""A network learns to bring the arm's tool to any target, by gradients through the arm's dynamics.

The network, the simulation, the cost and their gradient are one kernel. Only Adam's update runs in NumPy.
"""

import argparse
import itertools
import time
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
from matplotlib.figure import Figure

import dynjit

Array = npt.NDArray[Any]

ARM = dynjit.load(Path(__file__).resolve().parents[1] / "robots" / "arm.urdf")
START = np.array([0, 0.4, 0, -1.2, 0, 0.8, 0])
DT = 0.02  # s
STEPS = 50
BATCH = 128
WIDTHS = (20, 48, 48, 7)
WEIGHTS = sum((inputs + 1) * outputs for inputs, outputs in itertools.pairwise(WIDTHS))
INERTIA = ARM.mass_matrix(START)  # Turns the network's accelerations into torques of each joint's own scale.


def tool(q: Array) -> Array:
    position: Array = ARM.frame_pose(q, frames="tool").position[..., 0, :]
    return position


def network(weights: Array, x: Array) -> Array:
    """Each layer is a slice of one shared array. Its product stays a loop in the kernel."""
    for inputs, outputs in itertools.pairwise(WIDTHS):
        matrix, bias, weights = np.split(weights, [outputs * inputs, outputs * (inputs + 1)])
        x = np.tanh(matrix.reshape(outputs, inputs) @ x + bias)
    return x


@dynjit.function(q=7, target=3, weights=dynjit.Shared(WEIGHTS))  # type: ignore[untyped-decorator]
def episode(q: Array, target: Array, weights: Array) -> dict[str, Array]:
    """The tool's distance to the target, and the joints' squared speed, after each step from rest."""

    def step(state: tuple[Array, Array], _: None) -> tuple[tuple[Array, Array], dict[str, Any]]:
        q, v = state
        seen = np.concatenate([q - START, 0.3 * v, 2 * target, 4 * (target - tool(q))])
        q, v = ARM.step(
            q, v, ARM.gravity_torque(q) + INERTIA @ (25 * network(weights, seen)) - 5 * np.diag(INERTIA).min() * v, DT
        )
        return (q, v), {"distance": np.linalg.norm(tool(q) - target), "speed": v @ v}

    path: dict[str, Array] = dynjit.scan(step, (q, np.zeros(7)), None, length=STEPS)[1]
    return path


@dynjit.function(q=7, target=3, weights=dynjit.Shared(WEIGHTS))  # type: ignore[untyped-decorator]
def cost(q: Array, target: Array, weights: Array) -> Any:
    path = episode(q, target, weights)
    lateness = np.linspace(0, 2, STEPS)
    return np.mean(lateness * (path["distance"] + 0.005 * path["speed"]))


def draw_tasks(rng: np.random.Generator, count: int) -> tuple[Array, Array]:
    """Starting poses, and targets that the arm can reach."""
    start, end = START + rng.uniform(-1, 1, (2, count, 7)) * [[[0.2]], [[0.7]]]
    return start.astype(np.float32), tool(end).astype(np.float32)


def first_weights(rng: np.random.Generator) -> Array:
    parts: list[Array] = []
    for inputs, outputs in itertools.pairwise(WIDTHS):
        scale = 0.01 if outputs == ARM.nv else inputs**-0.5  # The untrained arm stays nearly still.
        parts += [rng.normal(0, scale, outputs * inputs), np.zeros(outputs)]
    return np.concatenate(parts).astype(np.float32)


def train(weights: Array, rng: np.random.Generator, iterations: int) -> tuple[Array, list[float]]:
    """By Adam, with a rate that falls to zero. The gradient by a shared argument is summed over the batch."""
    cost_and_gradient = dynjit.value_and_grad(cost, "weights")
    mean, square, history = np.zeros_like(weights), np.zeros_like(weights), []
    for k in range(1, iterations + 1):
        costs, gradient = cost_and_gradient(*draw_tasks(rng, BATCH), weights)
        gradient /= max(1, np.linalg.norm(gradient) / BATCH)  # One wild episode must not undo the training.
        mean += 0.1 * (gradient - mean)
        square += 0.01 * (gradient**2 - square)
        rate = 0.004 * (1 - k / iterations) * (1 - 0.99**k) ** 0.5 / (1 - 0.9**k)
        weights = weights - rate * mean / (np.sqrt(square) + 1e-8)
        history.append(float(costs.mean()))
    return weights, history


def plot(history: list[float], distances: dict[str, Array], path: Path) -> None:
    figure = Figure(figsize=(10, 4), layout="constrained")
    learning, reaching = figure.subplots(1, 2)
    learning.semilogy(history)
    learning.set(xlabel="iteration", ylabel="mean cost")
    times = DT * np.arange(1, STEPS + 1)
    for label, distance in distances.items():
        low, median, high = 1e3 * np.percentile(distance, [10, 50, 90], axis=0)
        reaching.semilogy(times, median, label=f"{label} training")
        reaching.fill_between(times, low, high, alpha=0.2)
    reaching.set(xlabel="time (s)", ylabel="distance to new targets (mm)")
    reaching.legend(title="median, and 10 to 90%")
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--iterations", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--plot", type=Path, default=Path("policy.png"), help="the picture to write")
    options = parser.parse_args()

    rng, began = np.random.default_rng(options.seed), time.perf_counter()
    untrained = first_weights(rng)
    trained, history = train(untrained, rng, options.iterations)
    print(f"training, with compiling: {time.perf_counter() - began:.1f} s")
    tasks = draw_tasks(rng, 1024)
    distances = {"before": episode(*tasks, untrained)["distance"], "after": episode(*tasks, trained)["distance"]}
    plot(history, distances, options.plot)
    for label, distance in distances.items():
        print(f"median miss {label} training: {1e3 * np.median(distance[:, -1]):.1f} mm")
    print(f"plot: {options.plot}")


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""Finds the mass and centre of an unknown payload from the arm's noisy joint torques."""

import argparse
from pathlib import Path

import numpy as np
import numpy.typing as npt
from matplotlib.figure import Figure

import dynjit

Array = npt.NDArray[np.float64]

ARM = Path(__file__).resolve().parents[1] / "robots" / "arm.urdf"
HAND = "link7"
TIMES = np.arange(0, 10, 0.002, dtype=np.float64)
SENSOR_NOISE = 0.1  # N m


def arm_holding(mass: float, center: Array) -> dynjit.Model:
    """Stands for the real robot: it holds a solid ball of 5 cm radius."""
    moment = 0.4 * mass * 0.05**2
    payload = f"""
      <joint name="grasp" type="fixed">
        <parent link="{HAND}"/><child link="payload"/><origin xyz="{center[0]} {center[1]} {center[2]}"/>
      </joint>
      <link name="payload"><inertial>
        <mass value="{mass}"/><inertia ixx="{moment}" iyy="{moment}" izz="{moment}" ixy="0" ixz="0" iyz="0"/>
      </inertial></link>"""
    return dynjit.from_string(ARM.read_text().replace("</robot>", payload + "</robot>"))


def record(robot: dynjit.Model, rng: np.random.Generator) -> tuple[tuple[Array, Array, Array], Array]:
    """Swings each joint along a sum of sines, and returns (q, v, a) with the measured torques."""
    shape = (3, 1, robot.nv)
    amplitude, rate, phase = rng.uniform(0.2, 0.6, shape), rng.uniform(0.5, 3, shape), rng.uniform(0, 2 * np.pi, shape)
    angle = rate * TIMES[:, None] + phase
    q = (amplitude * np.sin(angle)).sum(axis=0)
    v = (amplitude * rate * np.cos(angle)).sum(axis=0)
    a = (-amplitude * rate**2 * np.sin(angle)).sum(axis=0)
    return (q, v, a), robot.inverse_dynamics(q, v, a) + rng.normal(0, SENSOR_NOISE, q.shape)


def identify(model: dynjit.Model, motion: tuple[Array, Array, Array], measured: Array) -> Array:
    """Torque is linear in a body's ten inertial parameters, so the payload's follow by least squares."""
    first = 10 * model.bodies.index(HAND)
    regressor = model.inverse_dynamics_regressor(*motion)[..., first : first + 10]
    unexplained = measured - model.inverse_dynamics(*motion)
    return np.asarray(np.linalg.lstsq(regressor.reshape(-1, 10), unexplained.ravel(), rcond=None)[0], np.float64)


def plot(measured: Array, predictions: dict[str, Array], path: Path) -> None:
    figure = Figure(figsize=(10, 6), layout="constrained")
    for axes, joint in zip(figure.subplots(3, 1, sharex=True), (1, 3, 5), strict=True):
        axes.plot(TIMES, measured[:, joint], color="0.7", linewidth=3, label="measured")
        for name, torques in predictions.items():
            axes.plot(TIMES, torques[:, joint], linewidth=1, label=name)
        axes.set_ylabel(f"joint {joint + 1} (N m)")
    axes.set_xlabel("time (s), on a motion that the fit has not seen")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=3)
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mass", type=float, default=1.5, help="of the simulated payload, in kilograms")
    parser.add_argument("--center", type=float, nargs=3, default=(0.03, -0.02, 0.14), metavar=("X", "Y", "Z"))
    parser.add_argument("--plot", type=Path, default=Path("payload.png"), help="the picture to write")
    options = parser.parse_args()

    model, robot = dynjit.load(ARM), arm_holding(options.mass, np.array(options.center))
    rng = np.random.default_rng(0)
    payload = identify(model, *record(robot, rng))

    # The estimate goes in as a run-time parameter, so the next payload needs no new kernel.
    motion, measured = record(robot, rng)
    inertia = model.parameter("inertia", inertia_bodies=[HAND]) + payload
    predictions = {
        "without the payload": model.inverse_dynamics(*motion),
        "with the estimate": model.inverse_dynamics(*motion, inertia=inertia, inertia_bodies=[HAND]),
    }
    plot(measured, predictions, options.plot)
    print(f"mass: {payload[0]:.4f} kg")
    print("center:", *(f"{x:.4f}" for x in payload[1:4] / payload[0]), "m")
    for name, torques in predictions.items():
        print(f"error {name}: {np.sqrt(np.mean((torques - measured) ** 2)):.3f} N m")
    print(f"plot: {options.plot}")


if __name__ == "__main__":
    main()

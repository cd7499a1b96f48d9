"""Designs a computed-torque controller for the example arm, and saves it and a model of the arm for `control_loop`.

python examples/saved_function/design.py [FOLDER]
"""

import sys
from pathlib import Path

import numpy as np
import numpy.typing as npt

import dynjit

Array = npt.NDArray[np.float64]

FREQUENCY = 20.0  # Of the critically damped error, in rad/s.
TICK = 1e-3

arm = dynjit.load(Path(__file__).resolve().parents[1] / "robots/arm.urdf")


@dynjit.function(q=arm.nq, v=arm.nv, target=arm.nq)  # type: ignore[untyped-decorator]
def controller(q: Array, v: Array, target: Array) -> dict[str, Array]:
    return {"tau": arm.inverse_dynamics(q, v, FREQUENCY**2 * (target - q) - 2 * FREQUENCY * v)}


@dynjit.function(q=arm.nq, v=arm.nv, tau=arm.nv)  # type: ignore[untyped-decorator]
def plant(q: Array, v: Array, tau: Array) -> dict[str, Array]:
    after = arm.step(q, v, tau, TICK)
    return {"q_next": after.q_next, "v_next": after.v_next}


if __name__ == "__main__":
    folder = Path(sys.argv[1] if len(sys.argv) > 1 else ".")
    controller.save(folder / "controller.dynjit")
    plant.save(folder / "plant.dynjit")

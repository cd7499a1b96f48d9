"""Checked by mypy --strict, which also fails on an ignore that is not needed."""

import numpy as np
import numpy.typing as npt
import torch
from typing_extensions import assert_type

import dynjit


def use(model: dynjit.Model, q: npt.NDArray[np.float32], tensor: torch.Tensor) -> None:
    assert_type(model.forward_dynamics(q, q, q), npt.NDArray[np.float32])
    assert_type(model.rnea(tensor, tensor, tensor, inertia=tensor), torch.Tensor)
    assert_type(model.gravity_torque([0.0]), npt.NDArray[np.float64])
    assert_type(model.step(q, q, q, 0.01, integrator="rk4").v_next, npt.NDArray[np.float32])
    assert_type(model.inverse_dynamics_gradient(tensor, q, q, f_ext=q, frames=["tool"]).dtau_df, torch.Tensor)
    assert_type(model.rollout(q, q, q, 0.01, f_ext_path=q, frames=["tip"]).q_path, npt.NDArray[np.float32])
    assert_type(model.frame_error(tensor, tensor, tensor, frames=["tip"]).error, torch.Tensor)
    assert_type(dynjit.load("robot.urdf", extra_frames={"tip": ("tool", [0, 0, 1])}).joints[0].effort, float)
    model.step(q, q, q, 0.01, f_ext_path=q)  # type: ignore[call-overload]
    print(model.energy(q, q).heat)  # type: ignore[attr-defined]
    model.step(q, q, q)  # type: ignore[call-overload]
    dynjit.load("robot.urdf", floating_base="yes")  # type: ignore[arg-type]


def use_function(f: dynjit.Function) -> None:
    assert_type(dynjit.function(x=3)(np.sin), dynjit.Function)
    assert_type(dynjit.grad(f.with_options(threads=1), "x").reduced("sum"), dynjit.Function)
    f.with_options(frames=["tip"])  # type: ignore[call-arg]
    print(dynjit.funtcion)  # type: ignore[attr-defined]

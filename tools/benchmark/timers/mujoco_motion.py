"""Motions for timing and checking a simulation, and MuJoCo's results for them. The GPU bundle's packer uses it too."""

import copy
from pathlib import Path
from typing import Any

import mujoco
import mujoco.rollout
import numpy as np
import numpy.typing as npt

Array = npt.NDArray[Any]

HOLD = 5  # Steps for which a random control stays.
SERVO = (60, 1.5)


def as_mjcf(path: Path, folder: Path) -> Path:
    """A URDF gets a free base, a ground that only just clears it, and a position servo on each joint."""
    if path.suffix != ".urdf":
        return path
    spec = mujoco.MjSpec.from_file(str(path))
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    for joint in spec.joints:
        servo = spec.add_actuator(target=joint.name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
        servo.set_to_position(kp=SERVO[0], kv=SERVO[1])
    base = spec.worldbody.first_body()
    base.add_freejoint()
    for geom in spec.geoms:
        geom.conaffinity = 0  # It touches only the ground.
    m = spec.compile()
    d = mujoco.MjData(m)
    mujoco.mj_kinematics(m, d)
    base.pos[2] -= np.min(d.geom_xpos[:, 2] - m.geom_rbound, initial=0)
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=[1, 1, 1], contype=0)
    spec.compile()
    file = folder / f"{path.stem}.xml"
    file.write_text(spec.to_xml(), encoding="utf-8")
    return file


def load(path: Path) -> Any:
    """Without sensors, which dynjit does not compute."""
    mujoco.set_mju_user_warning(lambda _: None)
    m = mujoco.MjModel.from_xml_path(str(path))
    m.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_SENSOR)
    return m


def converged(m: Any) -> Any:
    exact = copy.copy(m)
    exact.opt.solver, exact.opt.iterations, exact.opt.ls_iterations = mujoco.mjtSolver.mjSOL_NEWTON, 100, 50
    exact.opt.tolerance = 1e-12
    return exact


def start_of(m: Any) -> tuple[Array, Array]:
    return np.array(m.key_qpos[0] if m.nkey else m.qpos0), np.zeros(m.nv)


def random_controls(m: Any, seed: int, runs: int, steps: int) -> Array:
    """A joint's servo stays near the start. Any other actuator stays near the middle of its range."""
    low, high = m.actuator_ctrlrange.T
    middle, spread = (low + high) / 2, (high - low) / 5
    servos = (m.actuator_biasprm[:, 1] != 0) & (m.actuator_trntype == mujoco.mjtTrn.mjTRN_JOINT)
    middle[servos], spread[servos] = start_of(m)[0][m.jnt_qposadr[m.actuator_trnid[servos, 0]]], 0.3
    drawn = np.random.default_rng(seed).normal(middle, spread, (runs, -(-steps // HOLD), m.nu))
    return np.ascontiguousarray(np.repeat(drawn, HOLD, axis=1)[:, :steps])


def rollout(m: Any, d: Any, q: Array, v: Array, controls: Array) -> tuple[Array, Array]:
    """MuJoCo's `q_path` and `v_path`, on this thread."""
    states = np.concatenate([np.zeros_like(q[..., :1]), q, v], axis=-1, dtype=float)
    path, _ = mujoco.rollout.rollout(m, d, np.atleast_2d(states), controls.astype(float, copy=False))
    return path[..., 1 : 1 + m.nq], path[..., 1 + m.nq :]


def under_way(m: Any, seed: int, runs: int, steps: int) -> tuple[Array, Array, Array]:
    """States from 50 to 250 steps into random motions, each with the controls that follow. All are exact in f32."""
    controls = random_controls(m, seed, runs, 250 + steps)
    q, v = rollout(m, mujoco.MjData(m), *start_of(m), controls[:, :250])
    run, last = np.arange(runs), np.linspace(49, 249, runs).astype(int)
    following = controls[run[:, None], last[:, None] + 1 + np.arange(steps)]
    return q[run, last].astype(np.float32), v[run, last].astype(np.float32), following.astype(np.float32)


def errors(got: tuple[Array, ...], wanted: tuple[Array, ...]) -> Array:
    """The relative 2-norm error of each sample, over all its arrays."""
    ours, theirs = (np.hstack([np.reshape(part, (len(part), -1)) for part in side]) for side in (got, wanted))
    return np.asarray(np.linalg.norm(ours - theirs, axis=1) / np.linalg.norm(theirs, axis=1))

"""Times MJX on a packed scene, with the file's solver settings, and writes a JSON record or the reason for skipping."""

import argparse
import json
import statistics
import time
from pathlib import Path
from typing import Any

import jax
import mujoco
import numpy as np
from mujoco import mjx

ROUNDS = 5


def measure(args: argparse.Namespace) -> dict[str, Any]:
    try:
        device = jax.devices(args.platform)[args.device]
    except RuntimeError as error:
        return {"skipped": f"this Python's JAX has no {args.platform} ({error}); install its CUDA build"}
    try:
        m = mujoco.MjModel.from_xml_path(str(args.scene))
        m.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_SENSOR)
        model, blank = mjx.put_model(m, device=device), mjx.make_data(m, device=device)
    except (ValueError, NotImplementedError) as error:
        return {"skipped": f"MJX {mujoco.__version__} cannot load it: {error}"}

    def step(d: Any, ctrl: Any) -> tuple[Any, Any]:
        d = mjx.step(model, d.replace(ctrl=ctrl))
        return d, (d.qpos, d.qvel)

    simulate = jax.jit(jax.vmap(lambda q, v, ctrl: jax.lax.scan(step, blank.replace(qpos=q, qvel=v), ctrl)[1]))
    stored = {
        name: np.array(rows, np.float32)
        for name, rows in json.loads(args.scene.with_suffix(".json").read_text()).items()
    }
    states = np.arange(args.batch) % len(stored["q"])
    inputs = jax.device_put([stored[name][states] for name in ("q", "v", "ctrl")], device)

    def seconds() -> float:
        began = time.perf_counter()
        jax.block_until_ready(simulate(*inputs))
        return time.perf_counter() - began

    first, rows = seconds(), min(args.batch, len(stored["q"]))
    got = np.concatenate([path[:rows] for path in simulate(*inputs)], axis=2).reshape(rows, -1)
    wanted = np.concatenate([stored["q_path"], stored["v_path"]], axis=2)[:rows].reshape(rows, -1)
    worst = np.max(np.linalg.norm(got - wanted, axis=1) / np.linalg.norm(wanted, axis=1))
    times = {"first_call_us": 1e6 * first, "wait_us": 1e6 * statistics.median(seconds() for _ in range(ROUNDS))}
    return {"version": mujoco.__version__, "steps": stored["ctrl"].shape[1], "error": float(worst), "times": times}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scene", type=Path, help="NAME.xml, which has NAME.json beside it")
    parser.add_argument("output", type=Path, help="a file, since MJX prints notices of its own")
    parser.add_argument("--batch", type=int, required=True)
    parser.add_argument("--platform", choices=["gpu", "cpu"], default="gpu")
    parser.add_argument("--device", type=int, default=0)
    args = parser.parse_args()
    args.output.write_text(json.dumps(measure(args)))


if __name__ == "__main__":
    main()

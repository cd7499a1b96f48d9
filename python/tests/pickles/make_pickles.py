"""Writes the pickles of one release into a folder. Run it with that release's package, not with this checkout's:

    cmake -S RELEASE/python -B package -DDYNJIT_BUILD_DIR=RELEASE/build && cmake --build package
    PYTHONPATH=package python make_pickles.py FOLDER

Each file holds an object, and what the release computed with it. Never write a folder again: add one for each release.
48c4d96 was written with Python 3.12, NumPy 2.5.4 and PyTorch 2.13.0.
"""

import pickle
import sys
from pathlib import Path

import torch

import dynjit
import dynjit.torch


def link(name: str, parent: str, axis: str) -> str:
    return f"""
<link name="{name}"><inertial><origin xyz="0.1 0 0.2"/><mass value="2"/>
<inertia ixx="0.03" ixy="0" ixz="0" iyy="0.04" iyz="0" izz="0.02"/></inertial></link>
<joint name="to_{name}" type="continuous"><parent link="{parent}"/><child link="{name}"/>
<origin xyz="0 0.1 0.3"/><axis xyz="{axis}"/><dynamics damping="0.4"/></joint>"""


def main(folder: Path) -> None:
    links = link("upper", "base", "0 1 0") + link("lower", "upper", "1 0 0") + link("hand", "lower", "0 0 1")
    model = dynjit.from_string(
        f'<robot name="pickled"><link name="base"/>{links}</robot>',
        gravity=[1, 0, -3],
        joint_order=["to_lower", "to_upper"],
        locked_joints={"to_hand": 0.3},
        armature=0.05,
        damping=True,
        threads=2,
    )
    state = [[0.3, -0.7], [1.5, 0.2], [-0.4, 0.9]]
    kernel = model.kernel(
        "step", integrator="rk4", f_ext=True, frames=["hand"], parameters=["gravity"], tier="lite", expected_batch=300
    )
    inputs = {name: x.tolist() for name, x in kernel.random_inputs(2).items()}
    gravity = torch.nn.Parameter(torch.tensor([0.5, 2, -9], dtype=torch.float64))
    layer = dynjit.torch.Module(model.kernel("gravity_torque", parameters=["gravity"]), gravity=gravity)
    for name, content in {
        "model": (model, state, model.forward_dynamics(*state).tolist()),
        "kernel": (kernel, inputs, kernel(**inputs)),
        "module": (layer, state[0], layer(state[0]).tolist()),
    }.items():
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(content))


if __name__ == "__main__":
    main(Path(sys.argv[1]))

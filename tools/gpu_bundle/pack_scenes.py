"""Packs scenes so that a GPU machine can check them with neither MuJoCo nor dynjit's Python package.

NAME.dynjit is `simulate` as a saved function, NAME.json has states with MuJoCo's results, and NAME.xml is for MJX.
"""

import argparse
import json
import sys
from pathlib import Path

import mujoco
import mujoco_motion as motion
import numpy as np

import dynjit

STEPS = 20
STATES = 61  # A prime, and more than a warp, so that a warp's samples differ in their contacts.
# A twentieth of what the GPU is allowed. Where a contact begins, or between two boxes, no such agreement is due.
AGREEMENT = 1e-3


def pack(scene: Path, folder: Path) -> None:
    model, m = dynjit.load(scene, skip_unsupported_pairs=True), motion.converged(motion.load(scene))
    simulate = dynjit.function(q=model.nq, v=model.nv, ctrl=("T", model.nu))(model.simulate)
    inputs = motion.under_way(m, 1, 2 * STATES, STEPS)
    wanted = motion.rollout(m, mujoco.MjData(m), *inputs)
    agreeing = np.flatnonzero(motion.errors(simulate(*inputs), wanted) < AGREEMENT)
    if len(agreeing) < STATES:
        raise ValueError(
            f"on the CPU only {len(agreeing)} of {2 * STATES} rollouts are within {AGREEMENT:g} of MuJoCo's, "
            "so it cannot check a GPU; leave it out of SCENES"
        )
    kept = np.random.default_rng(1).permutation(agreeing)[:STATES]
    arrays = dict(zip(("q", "v", "ctrl", "q_path", "v_path"), (*inputs, *wanted), strict=True))
    simulate.save(folder / f"{scene.stem}.dynjit")
    (folder / f"{scene.stem}.json").write_text(json.dumps({name: rows[kept].tolist() for name, rows in arrays.items()}))

    spec = mujoco.MjSpec.from_file(str(scene))
    spec.compiler.discardvisual = True  # Then the one file needs no meshes or textures.
    spec.compile()
    (folder / f"{scene.stem}.xml").write_text(spec.to_xml(), encoding="utf-8")
    print(f"gpu-bundle: {scene.stem}: {len(agreeing)} of {2 * STATES} rollouts agree with MuJoCo's on the CPU")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("scenes", type=Path, nargs="+")
    args = parser.parse_args()
    args.folder.mkdir()
    for scene in args.scenes:
        try:
            if scene.suffix == ".urdf":
                raise ValueError("SCENES takes MJCF; give a URDF in FIXED_ROBOTS or FLOATING_ROBOTS")
            if sum(other.stem == scene.stem for other in args.scenes) > 1:
                raise ValueError(f"two scenes are called {scene.stem}; rename one file")
            pack(scene, args.folder)
        except (OSError, ValueError) as error:
            sys.exit(f"gpu-bundle: cannot pack {scene}: {error}")


if __name__ == "__main__":
    main()

"""examples/saved_function/design.py, whose files the C++ control loop beside it loads."""

import subprocess
import sys

import numpy as np
from conftest import ROOT

import dynjit


def test_the_saved_controller_brings_the_saved_plant_to_its_target(tmp_path):
    subprocess.run([sys.executable, ROOT / "examples/saved_function/design.py", tmp_path], check=True)
    controller, plant = (dynjit.load_function(tmp_path / f"{name}.dynjit") for name in ("controller", "plant"))
    q, v, target = np.zeros(7), np.zeros(7), np.full(7, 0.5)
    for _ in range(1000):
        after = plant(q, v, controller(q, v, target)["tau"])
        q, v = after["q_next"], after["v_next"]
    np.testing.assert_allclose(q, target, atol=1e-6)

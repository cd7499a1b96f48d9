"""Runs the scripts of examples/python as a user does."""

import subprocess
import sys

import pytest
from conftest import ROOT


def run_example(name, folder, *words):
    """The numbers on each line that it prints. It must also write its plot."""
    plot = folder / "plot.png"
    command = [sys.executable, ROOT / "examples/python" / name, "--plot", plot, *map(str, words)]
    lines = subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()
    assert plot.read_bytes().startswith(b"\x89PNG")
    values = dict(line.split(": ") for line in lines[:-1])
    return {label: [float(word) for word in text.split() if word[-1].isdigit()] for label, text in values.items()}


def test_mppi_brings_the_tool_to_rest_at_the_target(tmp_path):
    printed = run_example("mppi.py", tmp_path, "--target", 0.3, -0.4, 0.5)
    assert printed["first distance"][0] > 400
    assert printed["largest distance in the last second"][0] < 3
    assert printed["last speed"][0] < 0.1


def test_the_policy_learns_to_reach_targets_that_it_has_not_seen(tmp_path):
    printed = run_example("train_policy.py", tmp_path, "--iterations", 300)
    assert printed["median miss before training"][0] > 200
    assert printed["median miss after training"][0] < 40


def test_the_payload_is_found_and_explains_the_torques(tmp_path):
    printed = run_example("identify_payload.py", tmp_path, "--mass", 2.2, "--center", -0.04, 0.01, 0.1)
    assert printed["mass"] == pytest.approx([2.2], abs=0.005)
    assert printed["center"] == pytest.approx([-0.04, 0.01, 0.1], abs=0.001)
    assert printed["error without the payload"][0] > 2
    assert printed["error with the estimate"][0] == pytest.approx(0.1, abs=0.005)

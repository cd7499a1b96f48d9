"""What the tests that run programs share."""

import json
import math
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("DYNJIT_BINARY_DIR", ROOT / "build"))
ARM = ROOT / "examples/robots/arm.urdf"
QUADRUPED = ROOT / "examples/robots/quadruped.urdf"


def pinocchio_cases(robot):
    return json.loads((ROOT / f"tests/fixtures/{robot}.json").read_text())["cases"]


def pinocchio_case(algorithm, robot="arm"):
    return next(case for case in pinocchio_cases(robot) if case["algorithm"] == algorithm)


def flat(value):
    return [number for item in value for number in flat(item)] if isinstance(value, list) else [value]


def shape(value):
    return (len(value), *(shape(value[0]) if value else ())) if isinstance(value, list) else ()


class ProgramTest(unittest.TestCase):
    """Gives each class a scratch folder with a kernel cache of its own, and hides any real GPU."""

    @classmethod
    def setUpClass(cls):
        scratch = tempfile.TemporaryDirectory(prefix="dynjit-test-")
        cls.addClassCleanup(scratch.cleanup)
        cls.folder = Path(scratch.name)
        cls.env = {**os.environ, "DYNJIT_CACHE_DIR": str(cls.folder / "cache"), "CUDA_VISIBLE_DEVICES": ""}

    @classmethod
    def execute(cls, *words, code=0, **options):
        options = {"env": cls.env, "cwd": cls.folder, "stdout": subprocess.PIPE, "input": "", **options}
        command = [str(word) for word in words]
        result = subprocess.run(command, stderr=subprocess.PIPE, errors="replace", check=False, **options)
        if result.returncode != code:
            raise AssertionError(
                f"{command} gave exit {result.returncode}, not {code}:\n{result.stdout}{result.stderr}"
            )
        return result

    @classmethod
    def save_sample_functions(cls):
        """Writes the files of sample_functions.hpp to the scratch folder."""
        cls.execute(BUILD / "bin/save_functions")

    def assert_close(self, got, wanted, tolerance=1e-10):
        self.assertEqual(shape(got), shape(wanted))
        self.assertLessEqual(math.dist(flat(got), flat(wanted)), tolerance * max(1, math.hypot(*flat(wanted))))

"""The strongest CPU peer: Pinocchio traced by CasADi for one robot, and compiled by clang."""

import hashlib
import shutil
from pathlib import Path

from machine import BenchmarkError, output_of, say
from peers import SOURCES, Peer, build, conda_install
from robots import Robot

PACKAGES = ["pinocchio=3.9", "casadi"]
COMPILER = "clang++"
# Fast math lets the compiler fuse and reorder, as dynjit's does. The rest would only slow a compile of straight code.
FLAGS = ["-ffast-math", "-fno-slp-vectorize", "-mprefer-vector-width=512", "-lm"]
# Without a frame pointer clang does not align its spills, and every other process is then up to 1.4 times slower.
FLAGS += ["-fno-omit-frame-pointer"]


def generated_peer(folder: Path, robot: Robot, algorithm: str) -> Peer | None:
    """None where there is no such code. The robot must be a copy that peers can read."""
    if not shutil.which(COMPILER):
        raise BenchmarkError(f"generated Pinocchio needs {COMPILER}; install it, or leave `generated` out of --peers")
    prefix, script = folder / "casadi-env", SOURCES / "generate_pinocchio.py"
    if not any(prefix.glob("lib/*/site-packages/casadi")):
        conda_install("Pinocchio with CasADi", prefix, PACKAGES)
    digest = hashlib.sha256(script.read_bytes() + robot.path.read_bytes() + f"{robot.base} {algorithm}".encode())
    code = folder / f"generated-{digest.hexdigest()[:12]}.inc"
    if not code.exists():
        code.write_text(output_of(prefix / "bin/python", script, robot.path, robot.base, algorithm))
    if not code.read_text():
        say(f"there is no generated Pinocchio for {robot.name} {algorithm}: it lacks that, or the code is too long")
        return None
    source = SOURCES / "generated_peer.cpp"
    arguments = [f'-DGENERATED_CODE="{code}"', str(source), *FLAGS]
    program = build(COMPILER, arguments, [source, SOURCES / "timer.hpp", code], folder / "generated")
    return Peer("generated", COMPILER, (program,))

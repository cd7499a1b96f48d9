"""Installs the peers into one folder and builds their timers there, each only once."""

import hashlib
import os
import re
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from machine import BenchmarkError, first_line, output_of, processor, say

SOURCES = Path(__file__).parent / "timers"
PINOCCHIO = ["libpinocchio=3.9", "libboost-devel", "eigen=3.4"]
MUJOCO = "mujoco-core==4.2.0"
CROCODDYL = ["crocoddyl=3.2"]
GRID = "grid-rbd==0.6.0"
COMPILERS = ["clang++", "g++"]
# Hidden symbols keep Eigen's code for this processor from replacing the copies in Pinocchio's URDF parser.
FLAGS = ["-std=c++20", "-O3", "-march=native", "-DNDEBUG", "-fvisibility=hidden", "-w"]


@dataclass(frozen=True)
class Peer:
    name: str
    compiler: str
    command: tuple[Path, ...]


def pip_install(venv: Path, *arguments: str) -> None:
    if not (venv / "bin/pip").exists():
        output_of(sys.executable, "-m", "venv", venv)
    output_of(venv / "bin/python", "-m", "pip", "install", "--quiet", *arguments)


def build(compiler: str, arguments: list[str], reads: list[Path], stem: Path) -> Path:
    """The output's name holds a hash of all that makes it, so checkouts can share a folder."""
    flags = [*FLAGS, *(argument for argument in arguments if argument.startswith(("-f", "-m")))]
    digest = hashlib.sha256(repr([first_line(compiler, "--version"), processor(), flags]).encode())
    for file in reads:
        digest.update(file.read_bytes())
    output = stem.with_name(f"{stem.stem}-{compiler}-{digest.hexdigest()[:12]}{stem.suffix}")
    if not output.exists():
        say(f"compiling {output.name}, once")
        partial = output.with_name(f"partial-{os.getpid()}-{output.name}")
        output_of("nice", "-n", 19, compiler, *FLAGS, *arguments, "-o", partial)
        partial.rename(output)
    return output


def build_timer(name: str, compiler: str, folder: Path, include: list[Path], link: list[str]) -> Peer:
    """The library is the first word of the name."""
    source, main = SOURCES / f"{name}_peer.cpp", SOURCES / "peer_timer.cpp"
    arguments = ["-c", str(source), *(f"-isystem{path}" for path in include)]
    headers = [SOURCES / header for header in re.findall(r'^#include "(.+)"', source.read_text(), re.MULTILINE)]
    code = build(compiler, arguments, [source, *headers], folder / f"{name}.o")
    program = build(compiler, [str(main), str(code), *link], [main, SOURCES / "timer.hpp", code], folder / name)
    return Peer(name.partition("_")[0], compiler, (program,))


def conda_install(peer: str, prefix: Path, packages: list[str]) -> None:
    installer = next(filter(shutil.which, ("micromamba", "mamba", "conda")), None)
    if installer is None:
        raise BenchmarkError(f"{peer} comes from conda-forge: install micromamba, or leave it out of --peers")
    say(f"installing {peer} into {prefix}")
    output_of(installer, "create", "--yes", "--prefix", prefix, "--override-channels", "-c", "conda-forge", *packages)


def pinocchio(folder: Path, compilers: list[str], timer: str = "pinocchio") -> list[Peer]:
    prefix = folder / "pinocchio-env"
    if not (prefix / "lib/libpinocchio_parsers.so").exists():
        conda_install("Pinocchio", prefix, PINOCCHIO)
    include = [prefix / "include" / part for part in ("", "eigen3", "urdfdom_headers", "urdfdom")]
    link = [f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-lpinocchio_parsers"]
    for missing in (compiler for compiler in compilers if not shutil.which(compiler)):
        say(f"{missing} is not installed, so Pinocchio may be timed below its best")
    return [build_timer(timer, compiler, folder, include, link) for compiler in filter(shutil.which, compilers)]


def constrained_pinocchio(folder: Path, compilers: list[str]) -> list[Peer]:
    """By the first of the compilers that is installed, since each takes minutes."""
    folder.mkdir(parents=True, exist_ok=True)
    return pinocchio(folder, list(filter(shutil.which, compilers))[:1] or compilers, "pinocchio_constrained")


def mujoco(folder: Path) -> list[Peer]:
    venv, pattern = folder / "mujoco-venv", "lib/*/site-packages/mujoco/libmujoco.so.*"
    if not any(venv.glob(pattern)):
        say(f"installing MuJoCo into {venv}")
        pip_install(venv, "--no-deps", "--only-binary=:all:", MUJOCO)
    library = next(venv.glob(pattern))
    link = [str(library), f"-Wl,-rpath,{library.parent}"]
    return [build_timer("mujoco", "g++", folder, [library.parent / "include"], link)]


def crocoddyl_python(folder: Path) -> Path:
    prefix = folder / "crocoddyl-env"
    if not any(prefix.glob("lib/*/site-packages/crocoddyl")):
        conda_install("Crocoddyl", prefix, CROCODDYL)
    return prefix / "bin/python"


def grid_python(folder: Path, install: bool) -> Path | None:
    """The interpreter that has GRiD, if there is one."""
    venv = folder / "grid-venv"
    if not any(venv.glob("lib/*/site-packages/grid_rbd")):
        if not install:
            return None
        say(f"installing GRiD into {venv}")
        pip_install(venv, GRID)
    return venv / "bin/python"


def grid_timer(folder: Path, install: bool) -> Peer | None:
    python = grid_python(folder, install)
    return Peer("grid", "nvcc", (python, SOURCES / "grid_timer.py")) if python else None


def prepare(names: list[str], folder: Path, compilers: list[str]) -> list[Peer]:
    folder.mkdir(parents=True, exist_ok=True)
    return (pinocchio(folder, compilers) if "pinocchio" in names else []) + (
        mujoco(folder) if "mujoco" in names else []
    )

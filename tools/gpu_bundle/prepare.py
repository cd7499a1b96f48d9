"""Compiles into a packed bundle what its stages will run, so that a GPU does not wait for compilers. It needs none."""

import argparse
import shutil
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import survey  # noqa: F401 (it puts the benchmark's modules on the path)

# isort: split
from machine import BenchmarkError
from peers import grid_python
from robots import Robot
from survey import compiled, grid
from survey.bundle import Bundle, Failed
from survey.grid_kernels import kept_kernels
from survey.jobs import Code, needs_of, side_by_side
from survey.options import parse_with_choice_of_jobs
from survey.stages import STAGES


def say(message: str) -> None:
    print(f"gpu-bundle: {message}", file=sys.stderr, flush=True)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("bundle", type=Path)
    add("--arch", default="sm_90", help="of the GPU that will run it (default sm_90)")
    add("--jobs", type=int, default=0, help="compiles at once (default: one for each core)")
    add("--no-grid", action="store_true", help="leave out GRiD")
    add("--peers-folder", type=Path, required=True, help="where GRiD is installed and its kernels are kept")
    return parse_with_choice_of_jobs(parser)


def grid_builds(bundle: Bundle, args: argparse.Namespace) -> list[Callable[[], None]]:
    """A bundle without GRiD still works, so this only says what it will lack."""

    def add_robot(python: Path, robot: Robot) -> None:
        try:
            kept = kept_kernels(python, robot, args.arch, args.peers_folder.resolve())
            shutil.copytree(kept, grid.folder_of(bundle, robot))
        except BenchmarkError as error:
            say(f"it lacks GRiD's kernels for {robot.name}: {error}")

    if args.no_grid:
        return []
    try:
        if not shutil.which("nvcc"):
            raise BenchmarkError("they need nvcc; put the CUDA toolkit on PATH")
        python = grid_python(args.peers_folder.resolve(), install=True)
    except BenchmarkError as error:
        say(f"it lacks GRiD's kernels, so dynjit will be timed alone: {error}")
        return []
    assert python
    return [partial(add_robot, python, robot) for robot in bundle.robots[::-1]]


def prepare(bundle: Bundle, args: argparse.Namespace) -> None:
    bundle.architecture, bundle.batches = args.arch, args.batches
    nvrtc = (machine := bundle.dynjit("doctor"))["nvrtc"]
    if args.arch not in machine["architectures"]:
        raise Failed(
            nvrtc["problem"]
            or f"NVRTC has no {args.arch}; set GPU_ARCH to one of {', '.join(machine['architectures'])}"
        )
    needs = needs_of(job for name in args.stages for job in STAGES[name].chosen_jobs(bundle, args.only))
    keys = set()

    def compile_ahead(code: Code) -> None:
        try:
            if key := code.compile(bundle).get("key"):
                keys.add(key)
        except Failed as failure:
            say(f"it lacks {code}, which its job will try again: {failure}")

    builds = [*grid_builds(bundle, args), *(partial(compile_ahead, code) for code in needs)]
    say(f"compiling {len(needs)} kernels for {args.arch}, which takes minutes unless they are in the cache")
    side_by_side(bundle, lambda build: build(), builds, args.jobs)
    compiled.pack(bundle, keys)


def main() -> None:
    args = parse_arguments()
    with tempfile.TemporaryDirectory(prefix="dynjit-gpu-") as scratch:
        try:
            prepare(Bundle(args.bundle.resolve(), Path(scratch)), args)
        except Failed as failure:
            sys.exit(f"gpu-bundle: {failure}")


if __name__ == "__main__":
    main()

"""The scenes of a run's simulations."""

import csv
from dataclasses import dataclass
from pathlib import Path

from machine import BenchmarkError
from robots import EXAMPLES

DEFAULT = [f"{EXAMPLES}/{name}" for name in ("hopper.xml", "quadruped.urdf", "humanoid.urdf")]


@dataclass(frozen=True)
class Scene:
    path: Path
    target: float | None = None  # Times MuJoCo's speed, in f32 with AVX-512.

    @property
    def name(self) -> str:
        return self.path.stem


def listed_in(table: Path) -> list[Scene]:
    """The rows that have a target."""
    try:
        with table.open(newline="", encoding="utf-8") as file:
            rows = [row for row in csv.DictReader(file, delimiter="\t") if row["speed"] != "-"]
        scenes = [Scene(table.parent / row["file"], float(row["speed"])) for row in rows]
    except (KeyError, TypeError, ValueError) as error:
        raise BenchmarkError(f"{table} needs the columns `file` and `speed`, a number or `-` ({error!r})") from error
    if not scenes:
        raise BenchmarkError(f"no row of {table} has a number under `speed`; add one, or name the scenes' files")
    return scenes


def parse(words: list[str]) -> list[Scene]:
    """Each word is an MJCF, a URDF, or a .tsv that lists such files."""
    paths = [Path(word).resolve() for word in words]
    scenes = [scene for path in paths for scene in (listed_in(path) if path.suffix == ".tsv" else [Scene(path)])]
    for scene in scenes:
        if not scene.path.is_file():
            raise BenchmarkError(f"there is no file {scene.path}; give a scene as an MJCF, a URDF or a .tsv of them")
        if sum(other.name == scene.name for other in scenes) > 1:
            raise BenchmarkError(f"two scenes are called {scene.name}; rename one file, or run them one at a time")
    return scenes

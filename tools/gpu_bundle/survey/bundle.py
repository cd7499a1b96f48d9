"""A packed folder: its robots and scenes, and running its programs against a deadline."""

import contextlib
import json
import math
import os
import signal
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from robots import Robot
from timing import Record

BATCHES = [16, 256, 1024, 65536]


class Failed(Exception):
    """`records` is what a job found before it failed, or in spite of that."""

    def __init__(self, message: str, records: list[Record] | None = None) -> None:
        super().__init__(message)
        self.records = records or []


class Skipped(Exception):
    pass


class OutOfTime(Failed):
    pass


def stop(process: "subprocess.Popen[str]") -> None:
    """With its children, such as a framework's compilers."""
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)


class Bundle:
    def __init__(self, folder: Path, scratch: Path) -> None:
        library = next(folder.rglob("libdynjit.so"), None)
        if library is None:
            raise Failed(f"{folder} is no packed bundle; `make gpu-bundle` makes one in build/gpu-bundle")
        self.folder, self.scratch = folder, scratch
        self.compiled = scratch / "compiled"  # Where the code lies that is not dynjit's.
        self.compiled.mkdir(exist_ok=True)
        self.batches = BATCHES
        self.architecture = ""
        self.gpu: Record = {}  # Empty while the bundle is being packed.
        self.deadline = math.inf
        self.env = os.environ | {"DYNJIT_SOURCE_DIR": str(folder), "PYTHONDONTWRITEBYTECODE": "1"}
        for variable, first in (("LD_LIBRARY_PATH", library.parent), ("PYTHONPATH", folder / "python")):
            self.env[variable] = ":".join(filter(None, [str(first), os.environ.get(variable)]))
        self._running: set[subprocess.Popen[str]] = set()

        self.arm = Robot(folder / "examples/robots/arm.urdf")  # For checks that need a kernel of a known kind.
        robots = [Robot(file, file.parent.name == "floating") for file in sorted(folder.glob("robots/*/*.urdf"))]
        self.robots = sorted(robots, key=lambda robot: self.info(robot)["nv"])
        self.scenes = sorted(folder.glob("scenes/*.dynjit"), key=lambda file: file.stat().st_size)

    @property
    def emulated(self) -> bool:
        return bool(self.gpu.get("emulated"))

    def attempt(self, *words: object, text: str = "") -> tuple[int | None, str, str]:
        """The exit status, which is None if the deadline came first, with the output and the errors."""
        seconds = self.deadline - time.monotonic()
        if seconds <= 0:
            return None, "", ""
        command, pipe = [str(word) for word in words], subprocess.PIPE
        with subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=pipe, env=self.env, errors="replace", start_new_session=True
        ) as process:
            self._running.add(process)
            try:
                output, errors = process.communicate(text, None if math.isinf(seconds) else seconds)
                return process.returncode, output, errors
            except subprocess.TimeoutExpired as late:
                stop(process)
                return None, (late.stdout or b"").decode(errors="replace"), ""
            except BaseException:
                stop(process)
                raise
            finally:
                self._running.discard(process)

    @contextlib.contextmanager
    def share_of_time(self, share: float) -> Iterator[None]:
        """Brings the deadline forward for a while, so that a hang leaves time for what follows."""
        end, now = self.deadline, time.monotonic()
        self.deadline = now + share * (end - now)
        try:
            yield
        finally:
            self.deadline = end

    def stop_everything(self) -> None:
        self.deadline = -math.inf
        for process in list(self._running):
            stop(process)

    def execute(self, *words: object, text: str = "") -> str:
        status, output, errors = self.attempt(*words, text=text)
        raise_unless_done(status, errors[-1000:] + output[-3000:])
        return output

    def dynjit(self, *words: object, text: str = "") -> Any:
        return json.loads(self.execute(self.folder / "bin/dynjit", *words, "--json", text=text))

    def on_gpu(self, verb: str, robot: Robot, *words: str, text: str = "") -> Any:
        return self.dynjit(
            verb, *robot.arguments, *words, "--executor=cuda", f"--device={self.gpu['ordinal']}", text=text
        )

    def info(self, robot: Robot) -> Any:
        return self.dynjit("info", *robot.arguments)


def raise_unless_done(status: int | None, said: str, records: list[Record] | None = None) -> None:
    if status is None:
        raise OutOfTime("--seconds gives more time, and --only runs some jobs alone", records)
    if status != 0:
        raise Failed(f"exit {status}: {said}", records)

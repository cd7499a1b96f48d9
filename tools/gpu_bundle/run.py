#!/usr/bin/env python3
"""Checks and times dynjit on this machine's GPU, and writes every result as JSON.

It needs Python's standard library, the CUDA driver and NVRTC. It exits with 1 if a check fails or is missed.
"""

import argparse
import contextlib
import importlib.util
import json
import math
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
FIRST_ORDER = ["inverse_dynamics", "forward_dynamics", "inverse_dynamics_gradient", "forward_dynamics_gradient"]
CORE = [*FIRST_ORDER, "mass_matrix", "mass_matrix_inverse"]
LAYOUTS = [
    ["--tier=lite"],
    ["--tier=minimal", "--block-size=1024"],
    ["--shared-budget=4K"],
    ["--samples-per-block=1", "--block-size=96"],
    ["--samples-per-block=8", "--block-size=32"],
]
Job = tuple[str, Callable[[], Any]]


class Failed(Exception):
    pass


class Skipped(Exception):
    pass


@dataclass(frozen=True)
class Robot:
    name: str
    words: list[str]


def flat(value: Any) -> list[float]:
    return [number for item in value for number in flat(item)] if isinstance(value, list) else [value]


class Survey:
    def __init__(self, args: argparse.Namespace, cache: str) -> None:
        self.args, self.deadline = args, time.monotonic() + args.seconds
        libraries = [str(next(HERE.rglob("libdynjit.so")).parent), os.environ.get("LD_LIBRARY_PATH", "")]
        self.env = os.environ | {
            "LD_LIBRARY_PATH": ":".join(filter(None, libraries)),
            "DYNJIT_CACHE_DIR": cache,
            "DYNJIT_SOURCE_DIR": str(HERE),
            "PYTHONPATH": ":".join(filter(None, [str(HERE / "python"), os.environ.get("PYTHONPATH", "")])),
        }
        self.robots = [
            Robot(file.stem, [str(file), *["--floating-base"] * (file.parent.name == "floating")])
            for file in sorted(HERE.glob("robots/*/*.urdf"), key=lambda file: file.stat().st_size)
        ]

    def execute(self, *words: str, text: str = "") -> str:
        if (seconds := self.deadline - time.monotonic()) <= 0:
            raise subprocess.TimeoutExpired(words, 0)
        pipe = subprocess.PIPE
        with subprocess.Popen(
            words, stdin=pipe, stdout=pipe, stderr=pipe, env=self.env, errors="replace", start_new_session=True
        ) as process:
            try:
                output, errors = process.communicate(text, seconds)
            except BaseException:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)  # With its children, such as a framework's compilers.
                raise
        if process.returncode != 0:
            raise Failed(f"exit {process.returncode}: {errors[-1000:]}{output[-3000:]}")
        return output

    def dynjit(self, *words: str, text: str = "") -> Any:
        return json.loads(self.execute(str(HERE / "bin/dynjit"), *words, "--json", text=text))

    def on_gpu(self, verb: str, robot: Robot, *words: str, text: str = "") -> Any:
        if verb in ("eval", "selftest"):  # These share the GPU, so what they tuned would mislead the timings.
            words = (*words, "--no-autotune")
        return self.dynjit(verb, *robot.words, *words, "--executor=cuda", f"--device={self.args.device}", text=text)

    def selftests(self) -> Iterator[Job]:
        """The smallest robot runs the whole registry, and the others its core."""
        every = [row["name"] for row in self.dynjit("algorithms")]
        for robot in self.robots:
            for algorithm in every if robot is self.robots[0] else CORE:
                words = (f"--algorithms={algorithm}", "--batch=333")
                yield f"{robot.name} {algorithm} against the reference", partial(self.selftest, robot, *words)

    def selftest(self, robot: Robot, *words: str) -> Any:
        try:
            return self.on_gpu("selftest", robot, *words)["checks"]
        except Failed as failure:
            if "nothing could be checked" in str(failure):
                raise Skipped("the robot has no well-conditioned answer") from None
            raise

    def stored_values(self) -> Iterator[Job]:
        for name in ("arm", "quadruped", "gadget", "ball"):
            stored = json.loads((HERE / f"tests/fixtures/{name}.json").read_text())
            robot = Robot(name, [str(HERE / stored["urdf"]), *["--floating-base"] * stored["floating_base"]])
            for case in stored["cases"]:
                if case["algorithm"] in [*FIRST_ORDER, "step"] and not case["options"]:
                    yield f"{name} {case['algorithm']} against Pinocchio", partial(self.compare, robot, case)

    def compare(self, robot: Robot, case: dict[str, Any]) -> dict[str, float]:
        got = self.on_gpu("eval", robot, case["algorithm"], "--input=-", "--dtype=f64", text=json.dumps(case["inputs"]))
        errors = {
            name: math.dist(flat(got[name]), flat(wanted)) / max(math.hypot(*flat(wanted)), 1)
            for name, wanted in case["outputs"].items()
        }
        if not all(error < 1e-8 for error in errors.values()):
            raise Failed(f"the relative errors are {errors}")
        return errors

    def layouts(self) -> Iterator[Job]:
        for robot in self.robots:
            for layout in LAYOUTS:
                yield f"{robot.name} has the same bits with {' '.join(layout)}", partial(self.same_bits, robot, layout)

    def same_bits(self, robot: Robot, layout: list[str]) -> None:
        words = ("forward_dynamics_gradient", "--random=70")
        if repr(self.on_gpu("eval", robot, *words, *layout)) != repr(self.on_gpu("eval", robot, *words)):
            raise Failed("the results differ")

    def frameworks(self) -> Iterator[Job]:
        for framework in ("torch", "jax", "cupy"):
            yield f"{framework}'s GPU tests", partial(self.pytest, framework)

    def pytest(self, framework: str) -> str:
        if missing := [name for name in ("pytest", "numpy", framework) if not importlib.util.find_spec(name)]:
            raise Skipped(f"this Python lacks {' and '.join(missing)}")
        if not any(HERE.glob(f"python/dynjit/_native.{sys.implementation.cache_tag}-*")):
            raise Skipped("the bundle has no dynjit package for this version of Python")
        tests = str(HERE / f"python/tests/test_{framework}.py")
        output = self.execute(sys.executable, "-B", "-m", "pytest", "-qrs", "-pno:cacheprovider", "-mgpu", tests)
        if " passed" not in output.splitlines()[-1]:
            raise Skipped(output[-500:])
        return output.splitlines()[-1]

    def checks(self) -> Iterator[Job]:
        yield "the C++ tests, on device 0", partial(self.execute, str(HERE / "bin/test_cuda_hardware"))
        for group in (self.frameworks, self.stored_values, self.selftests, self.layouts):
            yield from group()

    def kernels(self) -> list[tuple[Robot, str]]:
        return [(robot, algorithm) for algorithm in FIRST_ORDER for robot in self.robots]

    def compiles(self) -> Iterator[Job]:
        """Side by side, so that the timings that follow wait for no compiler."""
        for batch in self.args.batches:
            for robot, algorithm in self.kernels():
                words = ("compile", robot, algorithm, f"--expected-batch={batch}")
                yield f"{robot.name} {algorithm} for batch {batch}", partial(self.on_gpu, *words)

    def timings(self) -> Iterator[Job]:
        for batch in self.args.batches:
            for robot, algorithm in self.kernels():
                words = ("bench", robot, algorithm, f"--batch={batch}", "--seconds=0.1")
                yield f"{robot.name} {algorithm} at batch {batch}", partial(self.on_gpu, *words)

    def tunings(self) -> Iterator[Job]:
        for robot, algorithm in self.kernels():
            words = ("tune", robot, algorithm, "--budget=10", f"--batches={','.join(map(str, self.args.batches))}")
            yield f"{robot.name} {algorithm}", partial(self.on_gpu, *words)


def outcome(stage: str, job: Job) -> dict[str, Any]:
    name, work = job
    start = time.monotonic()
    try:
        status, result = "passed", work()
    except Skipped as reason:
        status, result = "skipped", str(reason)
    except (Failed, ValueError, KeyError) as failure:
        status, result = "failed", str(failure)
    except subprocess.TimeoutExpired:
        status, result = "out of time", None
    print(f"{status}: {stage}: {name}", *[result] * (status in ("failed", "skipped")), sep="\n    ", flush=True)
    return {"name": name, "status": status, "seconds": round(time.monotonic() - start, 3), "result": result}


def survey_machine(survey: Survey, report: dict[str, Any]) -> None:
    start, cores = time.monotonic(), len(os.sched_getaffinity(0))
    report["machine"] = machine = survey.dynjit("doctor")
    if not 0 <= survey.args.device < len(machine["devices"]) or not machine["nvrtc"]["usable"]:
        problem = machine["driver"]["problem"] or machine["nvrtc"]["problem"] or "there is no such device"
        raise Failed(f"cannot use GPU {survey.args.device}: {problem}")
    report["emulated"] = machine["devices"][survey.args.device]["emulated"]

    # Each stage must end by its share of the time. What it leaves over goes to the next.
    for stage, share, workers in [
        ("checks", 0.5, cores),
        ("compiles", 0.65, cores),
        ("timings", 0.9, 1),
        ("tunings", 1, 1),
    ]:
        survey.deadline = start + share * survey.args.seconds
        with ThreadPoolExecutor(min(workers, 16)) as pool:
            report[stage] = list(pool.map(partial(outcome, stage), getattr(survey, stage)()))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=Path("dynjit-gpu.json"))
    parser.add_argument("--seconds", type=float, default=460, help="the time for everything (default 460)")
    parser.add_argument("--device", type=int, default=0)
    parser.add_argument(
        "--batches", type=int, nargs="+", default=[1024, 16, 65536, 256, 1], help="in order of interest"
    )
    args = parser.parse_args()

    report: dict[str, Any] = {"format": 1}
    with args.output.open("w") as output, tempfile.TemporaryDirectory() as cache:
        try:
            survey_machine(Survey(args, cache), report)
        except (Failed, subprocess.TimeoutExpired) as failure:
            report["problem"] = str(failure)
            sys.exit(str(failure))
        finally:
            json.dump(report, output, indent=1)

    counts = Counter(row["status"] for rows in report.values() if isinstance(rows, list) for row in rows)
    if report["emulated"]:
        print("The device is emulated: these results say nothing about a GPU.")
    print(f"wrote {args.output}; {counts['out of time']} ran out of time")
    print(f"{counts['passed']} passed, {counts['failed']} failed, {counts['skipped']} skipped")
    return int(counts["failed"] > 0 or any(row["status"] == "out of time" for row in report["checks"]))


if __name__ == "__main__":
    sys.exit(main())

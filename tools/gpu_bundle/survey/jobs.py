"""Jobs, and running a stage of them so that no failure or hang spoils the others."""

import re
import time
import traceback
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Protocol

from machine import cores
from tables import Report
from timing import Record

from survey.bundle import Bundle, Failed, OutOfTime, Skipped

MOST_WORKERS = 16  # Each has a CUDA context of its own.


class Code(Protocol):
    """What a job runs on the GPU. It is compiled while packing, or else side by side before its stage."""

    def compile(self, bundle: Bundle) -> Record: ...


@dataclass(frozen=True)
class Job:
    name: str
    work: Callable[[], Any]
    needs: Sequence[Code] = ()


@dataclass(frozen=True)
class Stage:
    jobs: Callable[[Bundle], Iterable[Job]]
    seconds: float
    side_by_side: bool = False  # A stage that times has the GPU to itself.
    is_check: bool = False  # Then a job that runs out of time fails the run.
    tables: Callable[[list[Record], Record, Report], None] | None = None  # Of its records, on this GPU.

    def chosen_jobs(self, bundle: Bundle, pattern: re.Pattern[str]) -> list[Job]:
        return [job for job in self.jobs(bundle) if pattern.search(job.name)]


def outcome(job: Job) -> Record:
    start = time.monotonic()
    try:
        found = {"status": "passed", "result": job.work()}
    except Skipped as reason:
        found = {"status": "skipped", "result": str(reason)}
    except Failed as failure:
        status = "out of time" if isinstance(failure, OutOfTime) else "failed"
        found = {"status": status, "result": str(failure), "records": failure.records}
    except Exception:  # A mistake in one job must not cost the others their time on the GPU.
        found = {"status": "failed", "result": traceback.format_exc()}
    return {"name": job.name, **found, "seconds": round(time.monotonic() - start, 3)}


def side_by_side(bundle: Bundle, work: Callable[[Any], None], items: Iterable[Any], workers: int = 0) -> None:
    with ThreadPoolExecutor(workers or min(cores(), MOST_WORKERS)) as pool:
        try:
            list(pool.map(work, items))
        except BaseException:
            bundle.stop_everything()
            raise


def needs_of(jobs: Iterable[Job]) -> list[Code]:
    """The last jobs have the largest robots, whose compiles should start first."""
    return list(dict.fromkeys(code for job in jobs for code in job.needs))[::-1]


def run_jobs(bundle: Bundle, stage: Stage, jobs: list[Job], seconds: float, save: Callable[[Record], None]) -> None:
    bundle.deadline = time.monotonic() + seconds
    if stage.side_by_side:
        side_by_side(bundle, lambda job: save(outcome(job)), jobs)
        return

    def compile_quietly(code: Code) -> None:
        outcome(Job("", lambda: code.compile(bundle)))  # The job that needs it reports a failure.

    side_by_side(bundle, compile_quietly, needs_of(jobs))
    for job in jobs:
        with bundle.share_of_time(1 if job is jobs[-1] else 1 / 2):
            save(outcome(job))

"""The wide search of `dynjit tune`. It comes last, since later kernels would take its winners."""

from collections.abc import Iterator
from functools import partial

from robots import Robot
from timing import Record

from survey.bundle import Bundle
from survey.jobs import Job
from survey.kernel import timed_pairs
from survey.probe import EMULATED_BATCH

BUDGET_SECONDS = 4  # A compile that has begun is finished, so a large kernel takes longer.


def tune(bundle: Bundle, robot: Robot, algorithm: str) -> Record:
    batches, budget = ([EMULATED_BATCH], 1) if bundle.emulated else (bundle.batches, BUDGET_SECONDS)
    (result,) = bundle.on_gpu(
        "tune", robot, algorithm, f"--budget={budget}", f"--batches={','.join(map(str, batches))}"
    )
    if bundle.emulated:
        return {"trials": len(result["trials"])}
    return dict(result)


def jobs(bundle: Bundle) -> Iterator[Job]:
    for robot, algorithm in timed_pairs(bundle):
        yield Job(f"{robot.name} {algorithm}", partial(tune, bundle, robot, algorithm))

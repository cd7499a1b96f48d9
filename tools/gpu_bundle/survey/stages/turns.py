"""Whether a kernel's code stays cached from one launch to the next, and what it costs when it does not."""

from collections.abc import Iterator
from functools import partial

from tables import Report, distinct, figure, groups, short
from timing import Record

from survey.bundle import Bundle
from survey.fma_code import FmaCode
from survey.jobs import Job
from survey.kernel import FD_GRADIENT, MEDIUM_BATCH, SMALL_BATCH, Kernel, timed_kernel
from survey.probe import TIMING, Side, all_right, dynjit_side, measure
from survey.stages.timings import microseconds

# Twice what a multiprocessor caches. It touches no data to speak of, so it pushes out only code.
LARGE = FmaCode(256)
LABELS = ("repeated", "large", "in turn")


def take_turns(bundle: Bundle, kernels: list[Kernel]) -> list[Record]:
    sides = {}
    for kernel in kernels:
        ours, large = dynjit_side("repeated", kernel), LARGE.side(bundle, "large", "same")
        both = Side("in turn", {"kind": "turns", "first": ours.request, "second": large.request})
        sides[kernel.expected_batch] = [ours, large, both]
    return all_right(measure(bundle, kernels[0], sides, TIMING))


def jobs(bundle: Bundle) -> Iterator[Job]:
    for robot in bundle.robots:
        for algorithm in ("forward_dynamics", FD_GRADIENT):
            kernels = [timed_kernel(robot, algorithm, batch) for batch in (SMALL_BATCH, MEDIUM_BATCH)]
            yield Job(f"{robot.name} {algorithm}", partial(take_turns, bundle, kernels), [LARGE, *kernels])


def tables(records: list[Record], _: Record, out: Report) -> None:
    rows = []
    for robot, algorithm, group in groups(records):
        for batch in distinct(group, "batch"):
            alone, large, both = (microseconds(group, batch=batch, label=label) for label in LABELS)
            in_turn = both - large if both and large else None
            rows.append([robot, short(algorithm), *map(figure, (batch, alone, in_turn))])
    note = (
        "Microseconds a call in a graph: when the kernel follows itself, and when it takes turns with "
        f"{LARGE.kilobytes} KB of other code, whose own time is subtracted."
    )
    out.table("Taking turns", note, ["Robot", "Algorithm", "Batch", "Repeated", "In turn"], rows)

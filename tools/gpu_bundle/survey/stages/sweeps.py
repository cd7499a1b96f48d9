"""Times the default layouts beside others: samples in a block, one task against phases, and block sizes."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from tables import Report, distinct, figure, groups, short, where
from timing import Record

from survey.bundle import Bundle, Skipped
from survey.jobs import Job
from survey.kernel import FD_GRADIENT, LARGE_BATCH, MEDIUM_BATCH, Kernel, timed_kernel, timed_pairs
from survey.probe import TIMING, all_right, dynjit_side, measure
from survey.stages.timings import microseconds

BATCHES = (256, 1024, 4096, 16384, 65536, 262144)
BLOCK_SIZES = (32, 64, 96, 128, 192, 256)
TITLES = {
    "samples": ("Samples in a block", "The layout for large batches at each S, with tuned block sizes."),
    "tasks": ("One task against phases", "Both at S = 32, with tuned block sizes."),
    "blocks": ("Block sizes", "The default layout for each batch, untuned, tuned, and by the threads in a block."),
}


def sweep_layouts(bundle: Bundle, sweep: str, kernels: dict[str, Kernel]) -> list[Record]:
    reports = {label: kernel.compile(bundle) for label, kernel in kernels.items()}
    if sweep == "tasks" and reports["One task"]["barriers"] >= reports["Phases"]["barriers"]:
        raise Skipped("this kernel has the same form for medium and large batches, so there is nothing to compare")
    sides = [
        dynjit_side(label, kernel, {"sweep": sweep, "report": reports[label]}, autotune=True)
        for label, kernel in kernels.items()
    ]
    return all_right(measure(bundle, next(iter(kernels.values())), dict.fromkeys(BATCHES, sides), TIMING))


def sweep_block_sizes(bundle: Bundle, kernels: list[Kernel]) -> list[Record]:
    sides = {}
    for kernel in kernels:
        # The untuned size is named, or else the kernel would take what an earlier job tuned.
        launches = {"Untuned": {"block_size": kernel.compile(bundle)["block_size"]}, "Tuned": {"autotune": True}}
        launches |= {str(size): {"block_size": size} for size in BLOCK_SIZES}
        sides[kernel.expected_batch] = [
            dynjit_side(label, kernel, {"sweep": "blocks"}, **launch) for label, launch in launches.items()
        ]
    return all_right(measure(bundle, kernels[0], sides, TIMING))


def jobs(bundle: Bundle) -> Iterator[Job]:
    for robot in bundle.robots[-2:]:
        kernels = {f"S = {s}": replace(timed_kernel(robot, FD_GRADIENT), samples_per_block=s) for s in (8, 16, 32)}
        work = partial(sweep_layouts, bundle, "samples", kernels)
        yield Job(f"{robot.name} {FD_GRADIENT} by samples in a block", work, list(kernels.values()))

    # These have a few thousand operations, and so are one task only for large batches.
    for robot in bundle.robots:
        algorithm = FD_GRADIENT if robot is bundle.robots[0] else "forward_dynamics"
        kernels = {
            label: replace(timed_kernel(robot, algorithm, batch), samples_per_block=32)
            for label, batch in (("One task", LARGE_BATCH), ("Phases", MEDIUM_BATCH))
        }
        work = partial(sweep_layouts, bundle, "tasks", kernels)
        yield Job(f"{robot.name} {algorithm} as one task and in phases", work, list(kernels.values()))

    for robot, algorithm in timed_pairs(bundle):
        defaults = [timed_kernel(robot, algorithm, batch) for batch in (MEDIUM_BATCH, LARGE_BATCH)]
        yield Job(f"{robot.name} {algorithm} by block size", partial(sweep_block_sizes, bundle, defaults), defaults)


def tables(records: list[Record], _: Record, out: Report) -> None:
    for sweep, (title, note) in TITLES.items():
        swept, rows = where(records, sweep=sweep), []
        labels = distinct(swept, "label")
        for robot, algorithm, group in groups(swept):
            for batch in distinct(group, "batch"):
                times = (microseconds(group, batch=batch, label=label) for label in labels)
                rows.append([robot, short(algorithm), figure(batch), *map(figure, times)])
        out.table(title, f"Microseconds a call in a graph. {note}", ["Robot", "Algorithm", "Batch", *labels], rows)

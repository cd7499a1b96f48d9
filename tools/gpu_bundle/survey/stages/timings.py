"""dynjit, GRiD and an empty kernel, timed in turn on the same GPU."""

import math
from collections.abc import Iterator
from functools import partial

from device import FLOOR_BATCH, FLOOR_SHARE, TIMES_GRID, floor_ns
from robots import Robot
from tables import Report, distinct, figure, groups, ratio, short, where
from timing import BYTES, Record

from survey import grid
from survey.bundle import Bundle, Failed, Skipped
from survey.fma_code import SMALLEST
from survey.jobs import Job
from survey.kernel import timed_kernel, timed_pairs
from survey.probe import QUICK_TIMING, TIMING, Side, all_right, dynjit_side, measure


def quickest_grid_shapes(bundle: Bundle, robot: Robot, algorithm: str, model: Record) -> dict[int, Side]:
    """By batch. This has a process of its own, since a fault in one of GRiD's kernels would end CUDA there."""
    shapes = grid.launch_shapes(bundle, robot, algorithm, model)
    if not shapes:
        raise Failed("none of its tiers fits this GPU's shared memory")
    tried = measure(bundle, timed_kernel(robot, algorithm), dict.fromkeys(bundle.batches, shapes), QUICK_TIMING, model)
    quickest = {}
    for batch in bundle.batches:
        trials = zip(shapes, where(tried, batch=batch), strict=True)
        quickest[batch], record = min(
            trials, key=lambda trial: ("problem" in trial[1], trial[1].get("graph_us", math.inf))
        )
        if "problem" in record:
            raise Failed(f"no launch shape is right at batch {batch:,}: {record['problem']}")
    return quickest


def compare(bundle: Bundle, robot: Robot, algorithm: str) -> list[Record]:
    model, theirs, grid_failure = grid.model_of(bundle, robot), {}, None
    try:
        with bundle.share_of_time(3 / 4):
            theirs = quickest_grid_shapes(bundle, robot, algorithm, model) if model else {}
    except Failed as failure:
        grid_failure = failure

    nq, nv = (bundle.info(robot)[size] for size in ("nq", "nv"))
    values = nq + 2 * nv + (2 * nv * nv if algorithm.endswith("_gradient") else nv)
    sides = {}
    for batch in bundle.batches:
        kernel = timed_kernel(robot, algorithm, batch)
        about = {"bytes_per_sample": values * BYTES[kernel.dtype], "report": kernel.compile(bundle)}
        sides[batch] = [dynjit_side("dynjit", kernel, about, autotune=True), SMALLEST.side(bundle, "empty", "empty")]
        sides[batch] += [theirs[batch]] if theirs else []
    records = all_right(measure(bundle, timed_kernel(robot, algorithm), sides, TIMING, model))
    # With a floating base, GRiD's inverse dynamics copies out a value of padding that it never wrote.
    if bundle.emulated and "which nothing has written" in str(grid_failure):
        raise Skipped("dynjit is right, but GRiD reads unwritten memory, which only the emulated driver refuses")
    if grid_failure:
        raise Failed(f"dynjit was timed, but GRiD was not: {grid_failure}", records)
    return records


def lack_of_grid(robot: Robot) -> None:
    raise Skipped(
        f"the bundle lacks GRiD's kernels for {robot.name}; `make gpu-bundle` says why, and needs nvcc for them"
    )


def jobs(bundle: Bundle) -> Iterator[Job]:
    for robot in bundle.robots:
        if not grid.model_of(bundle, robot):
            yield Job(f"{robot.name} beside GRiD", partial(lack_of_grid, robot))
    for robot, algorithm in timed_pairs(bundle):
        kernels = [timed_kernel(robot, algorithm, batch) for batch in bundle.batches]
        yield Job(f"{robot.name} {algorithm}", partial(compare, bundle, robot, algorithm), [SMALLEST, *kernels])


def compile_jobs(bundle: Bundle) -> Iterator[Job]:
    """The reports of the kernels that are timed."""
    for robot, algorithm in timed_pairs(bundle)[::-1]:
        for batch in bundle.batches:
            kernel = timed_kernel(robot, algorithm, batch)
            yield Job(f"{robot.name} {algorithm} for batch {batch}", partial(kernel.compile, bundle), [kernel])


def microseconds(records: list[Record], key: str = "graph_us", **wanted: object) -> float | None:
    """Of the one record that matches, if it was timed."""
    return next((record.get(key) for record in where(records, **wanted)), None)


def share_of_floor(gpu: Record, ours: Record) -> float | None:
    if "rates" not in gpu:
        return None
    floor = floor_ns(gpu["rates"], "f32", ours["bytes_per_sample"], ours["report"]["operations"]) * ours["batch"] / 1e3
    return ratio(100 * floor, ours.get("graph_us"))


def tables(records: list[Record], gpu: Record, out: Report) -> None:
    in_graph, with_wait = [], []
    for robot, algorithm, group in groups(records):
        for ours in sorted(where(group, label="dynjit"), key=lambda record: record["batch"]):
            batch = ours["batch"]
            graph, wait = (
                [microseconds(group, key, batch=batch, label=label) for label in ("dynjit", "GRiD", "empty")]
                for key in ("graph_us", "wait_us")
            )
            name, labels = f"{robot} {short(algorithm)} at batch {batch:,}", [robot, short(algorithm), figure(batch)]
            speedup = out.judge(f"{name} in a graph, times GRiD", ratio(graph[1], graph[0]), TIMES_GRID.get(batch))
            least = FLOOR_SHARE if batch >= FLOOR_BATCH else None
            share = out.judge(f"{name}, per cent of the floor", share_of_floor(gpu, ours), least)
            in_graph.append([*labels, *map(figure, graph), speedup, share])
            with_wait.append([*labels, *map(figure, wait), figure(ratio(wait[1], wait[0]))])

    header = ["Robot", "Algorithm", "Batch", "dynjit", "GRiD", "Empty kernel", "Times GRiD"]
    targets = ", ".join(f"{times} at batch {batch:,}" for batch, times in TIMES_GRID.items())
    peer = " and ".join(distinct(records, "version"))
    note = "Microseconds a call in f32, on arrays that stay on the GPU. The FD gradient is by q and v. "
    note += (
        f"{peer} runs at its quickest tier and block size. The targets are, in times its speed, {targets}. "
        if peer
        else "GRiD was not timed, so the targets against it are not judged. "
    )
    note += (
        "The floor is the larger of the memory and arithmetic times at peak rates, and the target is "
        f"{FLOOR_SHARE}% of its speed from batch {FLOOR_BATCH:,}. Arrays that fit the L2 cache can beat it."
    )
    out.table("In a CUDA graph", note, [*header, "% of floor"], in_graph)
    note = "The same calls, each waited for. dynjit goes through `launch`, and the others straight to the driver."
    out.table("Launch and wait", note, header, with_wait)

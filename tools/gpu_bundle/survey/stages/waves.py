"""Checks of batches larger than a wave, which is the blocks that a GPU holds at once.

Only then does a block take a second group of samples, and reuse its shared memory and workspace.
"""

from collections.abc import Iterator
from functools import partial

from tables import DYNAMICS_AND_GRADIENTS, Report, figure, short, where
from timing import Record

from survey.bundle import Bundle, Failed
from survey.jobs import Job
from survey.kernel import FD_GRADIENT, MEDIUM_BATCH, SMALL_BATCH, Kernel, timed_kernel
from survey.probe import all_right, dynjit_side, measure

BATCH = 100_003  # A prime, so that the last group of samples is partial.
WAYS = {"launch": "on device arrays", "run": "on host arrays", "capture": "in a capture that allocates"}


def samples_in_wave(gpu: Record, report: Record) -> int:
    """At most. It leaves out the rounding of registers and shared memory, which only makes a wave smaller."""
    threads = report["block_size"]
    block = {
        "blocks": 1,
        "threads": threads,
        "registers": threads * report["registers"],
        "shared_bytes": report["shared_bytes"],
    }
    resident = min(gpu["capacity"][resource] // taken for resource, taken in block.items() if taken)
    return int(resident * gpu["multiprocessors"] * report["samples_per_block"])


def batch_past(wave: int, least: int) -> int:
    """An odd one, in which a quarter of the blocks, at least, take a second group."""
    return max(least, wave + wave // 4 + 32) | 1


def spilling_kernel(bundle: Bundle) -> Kernel:
    return Kernel(bundle.arm, FD_GRADIENT, expected_batch=MEDIUM_BATCH, shared_budget=4096, samples_per_block=8)


def check(bundle: Bundle, kernel: Kernel, ways: list[str], must_spill: bool = False) -> list[Record]:
    report = kernel.compile(bundle)
    if must_spill and not report["workspace_bytes"]:
        raise Failed("this layout no longer spills to the workspace; lower the shared_budget of spilling_kernel")
    wave = samples_in_wave(bundle.gpu, report)
    about = {"wave": wave, "dtype": kernel.dtype, "spills": report["workspace_bytes"] > 0}
    sides = [dynjit_side(WAYS[via], kernel, about, via, block_size=report["block_size"]) for via in ways]
    return all_right(measure(bundle, kernel, {batch_past(wave, 0 if bundle.emulated else BATCH): sides}))


def jobs(bundle: Bundle) -> Iterator[Job]:
    def job(title: str, kernel: Kernel, ways: list[str], must_spill: bool = False) -> Job:
        return Job(
            f"{kernel.robot.name} {title} past one wave", partial(check, bundle, kernel, ways, must_spill), [kernel]
        )

    yield job("spilling", spilling_kernel(bundle), list(WAYS), must_spill=True)
    yield job("rollout_vjp", Kernel(bundle.arm, "rollout_vjp"), list(WAYS))
    yield job("rollout in f64", Kernel(bundle.arm, "rollout", "f64"), ["launch", "run"])
    for robot in bundle.robots[::-1]:
        for algorithm in DYNAMICS_AND_GRADIENTS:
            yield job(algorithm, timed_kernel(robot, algorithm), ["launch", "run"])
        for batch in (SMALL_BATCH, MEDIUM_BATCH):
            yield job(f"{FD_GRADIENT} for batch {batch}", timed_kernel(robot, FD_GRADIENT, batch), ["launch"])


def tables(records: list[Record], gpu: Record, out: Report) -> None:
    rows = []
    for record in where(records, label=WAYS["launch"]):
        layout = "spilling" if "shared_budget" in record else f"for batch {record['expected_batch']:,}"
        sizes = (figure(record[key]) for key in ("batch", "wave"))
        error = f"{record['error']:.1e}" if "error" in record else "wrong"
        name = f"{short(record['algorithm'])}, {record['dtype']}"
        rows.append([record["robot"], name, layout, *sizes, figure(record["batch"] / record["wave"]), error])
    out.table(
        "Checks past one wave",
        f"A wave is the most samples that all {gpu['multiprocessors']} multiprocessors can hold at once. The error is "
        "the worst row's, relative to the reference executor.",
        ["Robot", "Algorithm", "Layout", "Batch", "Wave", "Waves", "Error"],
        sorted(rows),
        labels=3,
    )

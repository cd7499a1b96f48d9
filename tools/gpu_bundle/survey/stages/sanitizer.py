"""Short runs under compute-sanitizer, which watches the real machine code for stray accesses and races."""

from collections.abc import Iterator
from functools import partial

from survey.bundle import Bundle, Failed
from survey.jobs import Job
from survey.kernel import FD_GRADIENT, MEDIUM_BATCH, Kernel, timed_kernel
from survey.nvidia_tools import measure_under
from survey.probe import all_right, dynjit_side
from survey.stages.waves import batch_past, samples_in_wave, spilling_kernel

TOOLS = ("memcheck", "racecheck", "synccheck")
SHORT_BATCH = 75
CLEAN = ("ERROR SUMMARY: 0 errors", "RACECHECK SUMMARY: 0 hazards")


def sanitize(bundle: Bundle, tool: str, kernel: Kernel) -> str:
    report = kernel.compile(bundle)
    batch = batch_past(samples_in_wave(bundle.gpu, report), 0) if tool == "memcheck" else SHORT_BATCH
    side = dynjit_side(tool, kernel, block_size=report["block_size"])
    options = ["--tool", tool, "--report-api-errors", "no", "--print-limit", "5"]
    records, log = measure_under(bundle, "compute-sanitizer", options, kernel, {batch: [side]})
    if not any(summary in log for summary in CLEAN):
        raise Failed(log[-3000:])
    all_right(records)
    return f"nothing found at batch {batch:,}"


def jobs(bundle: Bundle) -> Iterator[Job]:
    largest = bundle.robots[-1]
    kernels = {
        "arm inverse_dynamics": timed_kernel(bundle.arm, "inverse_dynamics"),
        "arm spilling": spilling_kernel(bundle),
        "arm rollout_vjp": Kernel(bundle.arm, "rollout_vjp"),
        f"{largest.name} {FD_GRADIENT}": timed_kernel(largest, FD_GRADIENT),
        f"{largest.name} forward_dynamics": timed_kernel(largest, "forward_dynamics", MEDIUM_BATCH),
    }
    for tool in TOOLS:
        for title, kernel in kernels.items():
            yield Job(f"{title} under {tool}", partial(sanitize, bundle, tool, kernel), [kernel])

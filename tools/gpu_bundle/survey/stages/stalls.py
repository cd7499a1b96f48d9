"""Why the warps of the largest kernel wait, by Nsight Compute's counters."""

import csv
import re
from collections.abc import Iterator
from functools import partial

from tables import Report, figure, short
from timing import Record

from survey.bundle import Bundle, Failed
from survey.jobs import Job
from survey.kernel import FD_GRADIENT, LARGE_BATCH, MEDIUM_BATCH, Kernel, timed_kernel
from survey.nvidia_tools import measure_under
from survey.probe import all_right, dynjit_side

# By default ncu would change the GPU's clocks, and empty its caches before each pass.
OPTIONS = ["--clock-control", "none", "--cache-control", "none", "--launch-count", "1"]
OUTPUT = ["--section", "WarpStateStats", "--csv", "--page", "raw"]
STALL = re.compile(r"smsp__average_warps_issue_stalled_(\w+)_per_issue_active\.ratio")
SHOWN = {
    "no_instruction": "No instruction",
    "barrier": "Barrier",
    "long_scoreboard": "Global memory",
    "short_scoreboard": "Shared memory",
}


def parse_stalls(log: str) -> dict[str, float]:
    """The table has a row of names, a row of units, and a row for the launch."""
    rows = list(csv.DictReader(line for line in log.splitlines() if line.startswith('"')))
    cells = rows[-1].items() if len(rows) > 1 else []
    stalls = {match[1]: float(value.replace(",", "")) for name, value in cells if (match := STALL.fullmatch(name))}
    if not {"no_instruction", "barrier"} <= stalls.keys():
        raise Failed(f"ncu gave no stall counters: {log[-3000:]}")
    return stalls


def profile(bundle: Bundle, kernel: Kernel) -> list[Record]:
    groups = {kernel.expected_batch: [dynjit_side("the default", kernel)]}
    records, log = measure_under(bundle, "ncu", OPTIONS + OUTPUT, kernel, groups)
    return [{**all_right(records)[0], "stalls": parse_stalls(log)}]


def jobs(bundle: Bundle) -> Iterator[Job]:
    for batch in (LARGE_BATCH, MEDIUM_BATCH):
        kernel = timed_kernel(bundle.robots[-1], FD_GRADIENT, batch)
        yield Job(f"{kernel.robot.name} {FD_GRADIENT} at batch {batch}", partial(profile, bundle, kernel), [kernel])


def tables(records: list[Record], _: Record, out: Report) -> None:
    rows = []
    for record in records:
        if stalls := record.get("stalls"):
            cells = [record["batch"], *map(stalls.get, SHOWN), sum(stalls.values())]
            rows.append([record["robot"], short(record["algorithm"]), *map(figure, cells)])
    note = "Cycles that a warp spends in each state for each instruction that it issues, by `ncu`."
    out.table("Stalls", note, ["Robot", "Algorithm", "Batch", *SHOWN.values(), "All states"], rows)

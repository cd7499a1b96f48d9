"""The instructions that a GPU kernel executes, by the emulated driver's count, against the work that it must do."""

import json

from machine import output_of, say
from part import Run
from tables import CORE, Report, figure, short
from timing import Record

OVERHEAD = 1.6
LARGE_BATCH = 65536
COLUMNS = {
    "samples_per_block": "Samples a block",
    "operations": "Operations",
    "values": "Values",
    "executed": "Instructions",
    "code_bytes": "Code bytes",
    "serial_loads": "Serial loads",
}
SHARES = {"warps_at_work": "Warps at work", "lanes_at_work": "Lanes at work"}


def measure(run: Run) -> list[Record]:
    records = []
    for robot in run.robots:
        say(f"{robot.name}: counting")
        counter = run.build / "bin/dynjit_kernel_counter"
        lines = output_of(counter, robot.path, robot.base, LARGE_BATCH, *(run.algorithms or CORE)).splitlines()
        records += [{"robot": robot.name, **json.loads(line)} for line in lines]
    return records


def report(records: list[Record], out: Report) -> None:
    rows = []
    for record in records:
        label = [record["robot"], short(record["algorithm"])]
        overhead = record["executed"] / (record["operations"] + record["values"])
        verdict = out.judge(f"{' '.join(label)}, GPU instructions over its work", overhead, most=OVERHEAD)
        shares = (f"{record[key]:.0%}" for key in SHARES)
        rows.append([*label, *(figure(record[key]) for key in COLUMNS), *shares, verdict])
    out.table(
        "GPU instructions a sample",
        "PTX instructions executed in f32 on sm_90 at the schedule for large batches, counted by the emulated driver. "
        f"The target is at most {OVERHEAD} times the traced operations plus the input and output values.",
        ["Robot", "Algorithm", *COLUMNS.values(), *SHARES.values(), "Ratio"],
        rows,
    )

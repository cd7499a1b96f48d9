"""Asks bin/dynjit_gpu_probe to check and time sides. probe/side.hpp lists the kinds of side."""

import json
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field

from timing import Record

from survey.bundle import Bundle, Failed, raise_unless_done
from survey.kernel import Kernel

# A batch repeats this many states. Both are prime.
STATES, EMULATED_STATES = 1009, 13
TIMING = {"rounds": 15, "most_calls": 128, "warm_seconds": 0.1}
QUICK_TIMING = {**TIMING, "rounds": 3}
# The emulated driver goes through the same motions, on a full group of samples and a partial one.
EMULATED_TIMING = {"rounds": 1, "most_calls": 2, "warm_seconds": 0}
EMULATED_BATCH = 35


@dataclass(frozen=True)
class Side:
    label: str
    request: Record
    about: Record = field(default_factory=dict)  # Goes into its record.


def dynjit_side(label: str, kernel: Kernel, about: Record | None = None, via: str = "launch", **launch: int) -> Side:
    """`launch` is a `block_size`, or `autotune`."""
    request = {"kind": "dynjit", "via": via, "layout": kernel.layout | launch}
    return Side(label, request, {**kernel.layout, **launch, **(about or {})})


def call_probe(bundle: Bundle, request: Record, wrapper: Sequence[object] = ()) -> tuple[int | None, str, str]:
    with tempfile.NamedTemporaryFile("w", dir=bundle.scratch, suffix=".json") as file:
        json.dump(request, file)
        file.flush()
        return bundle.attempt(*wrapper, bundle.folder / "bin/dynjit_gpu_probe", file.name)


def measure(
    bundle: Bundle,
    kernel: Kernel | None,
    groups: dict[int, list[Side]],
    timing: Record | None = None,
    grid_model: Record | None = None,
    wrapper: Sequence[object] = (),
) -> list[Record]:
    """A record for each side at each batch. One that is wrong has a `problem`, and no time.

    `kernel` gives the robot, algorithm, precision and outputs. `wrapper` is a tool to run the probe under.
    """
    shrink = bundle.emulated and timing is not None
    request: Record = {
        "device": bundle.gpu["ordinal"],
        "timing": EMULATED_TIMING if shrink else timing,
        "grid": grid_model,
        "groups": [
            {"batch": min(batch, EMULATED_BATCH) if shrink else batch, "sides": [side.request for side in sides]}
            for batch, sides in groups.items()
        ],
    }
    if kernel:
        request["workload"] = {"states": EMULATED_STATES if bundle.emulated else STATES} | kernel.workload()
    status, output, errors = call_probe(bundle, request, wrapper)

    records = []
    about = {"robot": kernel.robot.name, "algorithm": kernel.algorithm} if kernel else {}
    answers = [json.loads(line) for line in output.splitlines() if line.startswith("[{") and line.endswith("}]")]
    for (batch, sides), findings in zip(groups.items(), answers, strict=False):
        for side, found in zip(sides, findings, strict=True):
            times = found.pop("times", {})
            if "problem" in found and errors:  # The emulated driver says there what the fault was.
                found["problem"] += f"\n{errors[-500:].strip()}"
            record = {**about, "batch": batch, "label": side.label, "kind": side.request["kind"], **side.about, **found}
            records.append(record if bundle.emulated else record | times)
    raise_unless_done(status, errors[-2000:], records)
    if len(answers) != len(groups):
        raise Failed(f"the probe answered {len(answers)} of {len(groups)} groups: {output[-2000:]}", records)
    return records


def all_right(records: list[Record]) -> list[Record]:
    """Fails if a side is wrong, or if a launch shape or a row's place in the batch changes a bit of dynjit's."""
    problems, first_bits = [], dict[int, Record]()
    for record in records:
        name = f"{record['label']} at batch {record['batch']:,}"
        if "problem" in record:
            problems.append(f"{name}: {record['problem']}")
        elif record["kind"] == "dynjit":
            first = first_bits.setdefault(record["batch"], record)
            if record["unequal_rows"]:
                problems.append(f"{name}: {record['unequal_rows']} rows differ from others with the same inputs")
            elif record["bits"] != first["bits"]:
                problems.append(f"{name}: its bits differ from those of {first['label']}")
    if problems:
        raise Failed("\n".join(problems), records)
    return records

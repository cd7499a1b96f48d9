"""Results as Markdown."""

import re
from collections import Counter
from pathlib import Path

from tables import Report
from timing import Record

from survey.bundle import Failed
from survey.results import records_of
from survey.stages import STAGES

STATUSES = ("passed", "failed", "skipped", "out of time")
HEADING = "## On a GPU"
EMULATED = "The device is emulated: these results say nothing about a GPU, and no time was kept."


def markdown(results: Record) -> str:
    machine, gpu = results["machine"], results["gpu"]
    setup = (
        f"dynjit {machine['version']} on {gpu['name']}: {gpu['architecture']} with {gpu['multiprocessors']} "
        f"multiprocessors, and a driver for CUDA {machine['driver']['version']}."
    )
    report = Report([setup, *[EMULATED] * gpu["emulated"]])
    stages = [name for name in STAGES if results.get(name)]
    counts = {name: Counter(row["status"] for row in results[name]) for name in stages}
    rows = [[name, *(str(counts[name][status]) for status in STATUSES)] for name in stages]
    report.table(
        "Jobs", "The jobs of each stage, by outcome.", ["Stage", *map(str.capitalize, STATUSES)], rows, labels=1
    )
    for name in stages:
        stage = STAGES[name]
        if stage.tables and (stage.is_check or not gpu["emulated"]):
            stage.tables(records_of(results[name]), gpu, report)
    return report.markdown()


def write_into(page: Path, results: Record) -> None:
    """Replaces the page's section `HEADING`, or adds one at its end."""
    if results["gpu"]["emulated"]:
        raise Failed(f"these results are from the emulated driver, so {page} was left as it is; run on a GPU")
    section, text = f"{HEADING}\n\n{markdown(results)}", page.read_text(encoding="utf-8")
    if old := re.search(rf"^{HEADING}\n.*?(?=^## |\Z)", text, re.MULTILINE | re.DOTALL):
        rest = text[old.end() :]
        text = text[: old.start()] + section + (rest and f"\n{rest}")
    else:
        text += f"\n{section}"
    page.write_text(text, encoding="utf-8")

"""The file of results. Each stage is a list of its jobs' outcomes, under the stage's name."""

import json
import threading
from pathlib import Path

from timing import Record

from survey.bundle import Failed

FORMAT = 1
SETUP = ("build", "gpu")  # Results belong together if they agree on these.


def read(file: Path) -> Record:
    try:
        results = dict(json.loads(file.read_bytes()))
        if results["format"] != FORMAT or not all(key in results for key in SETUP):
            raise ValueError("it has another format, or its run found no GPU")
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise Failed(f"{file} holds no results of this run.py ({error})") from error
    return results


def merged(earlier: Record, later: Record) -> Record:
    """A job's later outcome replaces its earlier one."""
    if any(earlier[key] != later[key] for key in SETUP):
        raise Failed("these results are of different builds or GPUs; report them one at a time")
    both = earlier | later
    for stage, rows in earlier.items():
        if isinstance(rows, list):
            both[stage] = list({row["name"]: row for row in [*rows, *later.get(stage, [])]}.values())
    return both


def records_of(rows: list[Record]) -> list[Record]:
    """What the probe found, in failed jobs too."""
    found = (row["result"] if row["status"] == "passed" else row.get("records") for row in rows)
    return [record for records in found if isinstance(records, list) for record in records]


class Results:
    """Saved after every job. It adds to a file of the same build and GPU, so that stages can be run one by one."""

    def __init__(self, file: Path) -> None:
        self.file, self.new = file, dict[str, object](format=FORMAT)
        self._lock = threading.Lock()
        try:
            self._earlier = read(file)
        except Failed:
            self._earlier = {}

    def rows(self, stage: str) -> list[Record]:
        """Of this run."""
        rows = self.new.setdefault(stage, [])
        assert isinstance(rows, list)
        return rows

    def everything(self) -> Record:
        belongs = self._earlier and all(self._earlier[key] == self.new.get(key) for key in SETUP)
        return merged(self._earlier, self.new) if belongs else self.new

    def add(self, stage: str, row: Record) -> None:
        with self._lock:
            self.rows(stage).append(row)
            self.save()
            why = [row["result"]] * (row["status"] != "passed")
            print(f"{row['status']}: {stage}: {row['name']}", *why, sep="\n    ", flush=True)

    def save(self) -> None:
        partial = self.file.with_name(f"{self.file.name}.partial")
        partial.write_text(json.dumps(self.everything(), indent=1) + "\n")
        partial.replace(self.file)

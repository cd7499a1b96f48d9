"""Runs the probe under compute-sanitizer or ncu, where the machine has them and lets them work."""

import os
import shutil
import tempfile
from pathlib import Path

from timing import Record

from survey.bundle import Bundle, Failed, Skipped
from survey.kernel import Kernel
from survey.probe import Side, measure

# What the tools say where they cannot watch the GPU, as in some sandboxes.
REFUSALS = ("Device not supported", "ERR_NVGPUCTRPERM", "Failed to initialize the profiler")


def measure_under(
    bundle: Bundle, name: str, options: list[str], kernel: Kernel, groups: dict[int, list[Side]]
) -> tuple[list[Record], str]:
    """The probe's records, and the tool's log."""
    toolkit = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda")) / "bin"
    tool = shutil.which(name) or shutil.which(name, path=toolkit)
    if tool is None:
        raise Skipped(f"{name} is neither on PATH nor in {toolkit}; it comes with the CUDA toolkit")
    if bundle.emulated:
        raise Skipped(f"{name} needs NVIDIA's own driver")
    with tempfile.TemporaryDirectory(dir=bundle.scratch) as folder:
        file, failure, records = Path(folder) / "log", None, []
        try:
            records = measure(bundle, kernel, groups, wrapper=[tool, *options, "--log-file", file])
        except Failed as error:
            failure = error
        log = file.read_text(errors="replace") if file.exists() else ""
    for line in f"{log}\n{failure}".splitlines():
        if any(refusal in line for refusal in REFUSALS):
            raise Skipped(f"{name} cannot work on this machine: {line}")
    if failure:
        raise type(failure)(f"{failure}\n{log[-3000:]}")
    return records, log

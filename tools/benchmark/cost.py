"""What a program costs, with all the programs that it starts."""

import os
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Sequence

from machine import BenchmarkError
from timing import Record


def cost_of(command: Sequence[object], env: dict[str, str], limit_seconds: float) -> tuple[Record, str]:
    """Runs it niced, and gives its standard output too. The peak is that of the largest single process."""
    words = ["nice", "-n", "19", *map(str, command)]
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        began = time.monotonic()
        process = subprocess.Popen(
            words, env={**os.environ, **env}, stdout=output, stderr=errors, preexec_fn=os.setpgrp
        )
        alarm = threading.Timer(limit_seconds, os.killpg, (process.pid, signal.SIGKILL))
        alarm.start()
        try:
            _, process.returncode, usage = os.wait4(process.pid, 0)
        finally:
            alarm.cancel()
            if process.returncode is None:  # Its own process group does not hear a Ctrl-C.
                os.killpg(process.pid, signal.SIGKILL)
        seconds = time.monotonic() - began
        output.seek(0)
        errors.seek(0)
        if process.returncode != 0:
            cause = "ran past --limit" if seconds >= limit_seconds else f"failed:\n{errors.read()[-3000:]}"
            raise BenchmarkError(f"{' '.join(words)} {cause}")
        cost = {
            "seconds": seconds,
            "cpu_seconds": usage.ru_utime + usage.ru_stime,
            "peak_bytes": usage.ru_maxrss * 1024,
        }
        return cost, output.read()

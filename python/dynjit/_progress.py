"""A line on the terminal while a kernel compiles."""

import contextlib
import sys
import threading
import time
from collections.abc import Iterator

QUIET_SECONDS = 1.0


@contextlib.contextmanager
def showing(activity: str) -> Iterator[None]:
    """Counts the seconds of a block that releases the GIL, if it is slow and stderr is a terminal."""
    terminal = sys.stderr
    if terminal is None or terminal.closed or not terminal.isatty():
        yield
        return
    done = threading.Event()
    start = time.monotonic()

    def count() -> None:
        line = ""
        while not done.wait(QUIET_SECONDS):
            line = f"dynjit: {activity}: {time.monotonic() - start:.0f} s"
            print(f"\r{line}", end="", file=terminal, flush=True)
        if line:
            print("\r" + " " * len(line) + "\r", end="", file=terminal, flush=True)

    counter = threading.Thread(target=count, daemon=True)
    counter.start()
    try:
        yield
    finally:
        done.set()
        counter.join()

"""Starts the `dynjit` command that the package carries."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores them, and the command would inherit that.
        signal.signal(number, signal.SIG_DFL)
    os.execv(Path(__file__).parent / "bin" / "dynjit", ["dynjit", *sys.argv[1:]])


if __name__ == "__main__":
    main()

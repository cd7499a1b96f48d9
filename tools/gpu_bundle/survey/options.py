"""The options with which run.py and prepare.py choose their jobs."""

import argparse
import re

from survey.bundle import BATCHES
from survey.stages import STAGES


def stage(word: str) -> str:
    if word not in STAGES:
        raise argparse.ArgumentTypeError(f"there is no stage {word}; choose from {', '.join(STAGES)}")
    return word


def pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(f"{text} is no regular expression ({error})") from error


def batch(word: str) -> int:
    if int(word) < 1:
        raise ValueError(word)
    return int(word)


def parse_with_choice_of_jobs(parser: argparse.ArgumentParser) -> argparse.Namespace:
    """`stages` comes back in the order in which they run."""
    add = parser.add_argument
    add("stages", nargs="*", type=stage, metavar="STAGE", help=f"by default all: {', '.join(STAGES)}")
    add("--only", type=pattern, default="", metavar="REGEX", help="only the jobs whose names it finds")
    add("--batches", type=batch, nargs="+", default=BATCHES, help="of the timings and tunings, in order of interest")
    args = parser.parse_intermixed_args()
    args.stages = [name for name in STAGES if name in (args.stages or STAGES)]
    args.batches = list(dict.fromkeys(args.batches))
    return args

#!/usr/bin/env python3
"""Checks and times dynjit on this machine's GPU. It writes every result as JSON, and the tables as Markdown beside it.

It needs Python's standard library, the CUDA driver and NVRTC. It exits with 1 if a job fails or a check is missed.
"""

import argparse
import functools
import hashlib
import math
import signal
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from survey import compiled, gpu, report, results
from survey.bundle import Bundle, Failed
from survey.jobs import Job, outcome, run_jobs
from survey.options import parse_with_choice_of_jobs
from survey.stages import STAGES

HERE = Path(__file__).resolve().parent
LONGEST_STAGE = 520  # Seconds, even with what earlier stages left over, unless --seconds asks for more.


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--output", type=Path, default=Path("dynjit-gpu.json"))
    add("--seconds", type=float, help="the time for everything (default: the sum of the stages' limits)")
    add("--device", type=int, default=0)
    add("--report", type=Path, nargs="+", metavar="JSON", help="only print the tables of these results; needs no GPU")
    add("--into", type=Path, metavar="PAGE", help=f"with --report, write them into this page, under `{report.HEADING}`")
    args = parse_with_choice_of_jobs(parser)
    if args.into and not args.report:
        parser.error("--into needs --report, with the results to write")
    return args


def build_hash(bundle: Bundle) -> str:
    files = [bundle.folder / "bin/dynjit_gpu_probe", *(robot.path for robot in bundle.robots), *bundle.scenes]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:16]


def run_stage(bundle: Bundle, name: str, args: argparse.Namespace, seconds: float, saved: results.Results) -> None:
    stage, save = STAGES[name], functools.partial(saved.add, name)
    bundle.deadline = math.inf
    listing = outcome(Job("listing its jobs", lambda: stage.chosen_jobs(bundle, args.only)))
    if listing["status"] == "passed":
        run_jobs(bundle, stage, listing["result"], seconds, save)
    else:
        save(listing)


def survey(args: argparse.Namespace, scratch: Path, saved: results.Results) -> None:
    end = time.monotonic()
    bundle = Bundle(HERE, scratch)
    bundle.batches, bundle.env["DYNJIT_CACHE_DIR"] = args.batches, str(scratch / "cache")
    saved.new["machine"] = machine = gpu.diagnose(bundle)
    gpu.choose(bundle, machine, args.device)
    saved.new |= {"build": build_hash(bundle), "gpu": bundle.gpu, "emulated": bundle.emulated}
    saved.save()
    print(f"{bundle.gpu['name']}, with {machine['nvrtc']['path']}", flush=True)
    unpacked = outcome(Job("unpacking", lambda: compiled.unpack(bundle)))
    if unpacked["status"] != "passed":
        print(f"what was compiled ahead cannot be used, so it is compiled here: {unpacked['result']}", flush=True)

    # Each stage has its share of the time, and what the earlier ones left over.
    total = sum(STAGES[name].seconds for name in args.stages)
    for name in args.stages:
        share = STAGES[name].seconds * (1 if args.seconds is None else args.seconds / total)
        end += share
        run_stage(bundle, name, args, min(end - time.monotonic(), max(share, LONGEST_STAGE)), saved)


def conclude(args: argparse.Namespace, saved: results.Results) -> int:
    rows = [(name, row) for name in args.stages for row in saved.rows(name)]
    if not rows:
        raise Failed(f"no job of {', '.join(args.stages)} has `{args.only.pattern}` in its name; widen --only")
    tables, page = report.markdown(saved.everything()), args.output.with_name(f"{args.output.stem}.md")
    page.write_text(tables, encoding="utf-8")
    print(f"\n{tables}")
    # The end of a long output may be all that its reader gets.
    for name, row in rows:
        if row["status"] != "passed":
            print(f"{row['status']}: {name}: {row['name']}")
    counts = Counter(row["status"] for _, row in rows)
    print(f"wrote {args.output} and {page}; {counts['out of time']} ran out of time")
    print(f"{counts['passed']} passed, {counts['failed']} failed, {counts['skipped']} skipped")
    missed = any(row["status"] == "out of time" and STAGES[name].is_check for name, row in rows)
    return int(counts["failed"] > 0 or missed)


def run(args: argparse.Namespace) -> int:
    args.output.parent.mkdir(parents=True, exist_ok=True)
    saved = results.Results(args.output)
    with tempfile.TemporaryDirectory(prefix="dynjit-gpu-") as scratch:
        try:
            survey(args, Path(scratch), saved)
        except Failed as failure:
            saved.new["problem"] = str(failure)
            if not args.output.exists():  # It may hold the results of earlier stages.
                saved.save()
            raise
    return conclude(args, saved)


def main() -> int:
    args = parse_arguments()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("run.py was told to stop; the finished jobs are saved"))
    try:
        if not args.report:
            return run(args)
        found = functools.reduce(results.merged, map(results.read, args.report))
        if args.into:
            report.write_into(args.into, found)
        print(report.markdown(found), end="")
    except (Failed, OSError) as failure:
        sys.exit(str(failure))
    return 0


if __name__ == "__main__":
    sys.exit(main())

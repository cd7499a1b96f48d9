"""Times on a GPU, beside its floors and GRiD. On the emulated driver it only checks the results."""

import json
from itertools import product

import device
from device import FLOOR_BATCH, FLOOR_SHARE, TIMES_GRID
from machine import output_of, say
from part import Run
from peers import grid_timer
from tables import CORE, Report, distinct, fastest, figure, groups, ratio, short, where
from timing import Cell, Record

from parts.speed import BATCHES

PATHS = ("gpu_resident", "gpu_host")
LARGEST_GRID_BATCH = 1024  # GRiD's binding compiles again for a larger one.


def measure(run: Run) -> list[Record]:
    gpu = device.find(run.command)
    if gpu is None:
        say("gpu: skipped, since there is none")
        return []
    grid = None if gpu["emulated"] else grid_timer(run.peers_folder, install="grid" in run.peer_names)
    batches = run.batches or ([1, 33] if gpu["emulated"] else BATCHES)
    records = []
    for robot, algorithm, dtype in product(run.robots, run.algorithms or CORE, run.dtypes or ["f32"]):
        say(f"{robot.name} {algorithm} {dtype} on {gpu['name']}")
        cells = [Cell(robot, algorithm, dtype, batch, path) for batch, path in product(batches, PATHS)]
        if grid and dtype == "f32":
            cells += [
                Cell(robot, algorithm, dtype, batch, peer=grid) for batch in batches if batch <= LARGEST_GRID_BATCH
            ]
        compiled = output_of(run.command, "compile", *robot.arguments, algorithm, "--dtype", dtype, "--json")
        about = {"device": gpu, "operations": json.loads(compiled)[0]["operations"]}
        records += [{**record, **about} for record in run.bench.measure(cells, timed=not gpu["emulated"])]
    return records


def report(records: list[Record], out: Report) -> None:
    if not records:
        return
    gpu = records[0]["device"]
    if gpu["emulated"]:
        checked = f"{len(records)} cells gave the reference's results on the emulated driver. Nothing was timed."
        out.sections.append(f"### GPU smoke test\n\n{checked}")
        return
    rows = []
    for robot, algorithm, group in groups(records):
        for dtype, batch in product(distinct(group, "dtype"), distinct(group, "batch")):
            cells = where(group, dtype=dtype, batch=batch)
            if not cells:
                continue
            resident, host = (fastest(cells, library="dynjit", path=path) for path in PATHS)
            grid = fastest(cells, library="grid")
            floor = device.floor_ns(gpu, dtype, cells[0]["bytes_per_sample"], cells[0]["operations"])
            name = f"{robot} {short(algorithm)}, {dtype} at batch {batch:,} on the GPU"
            least = FLOOR_SHARE if batch >= FLOOR_BATCH else None
            share = out.judge(f"{name}, per cent of the floor", ratio(100 * floor, resident), least)
            speedup = out.judge(f"{name}, times GRiD", ratio(grid, host), TIMES_GRID.get(batch))
            calls = (figure(ns and ns * batch / 1e3) for ns in (resident, host, grid))
            rows.append([robot, short(algorithm), dtype, figure(batch), *calls, share, speedup])
    out.table(
        gpu["name"],
        "Microseconds a call, with launch and synchronisation. The floor is the larger of the memory and arithmetic "
        f"times at peak rates; the target is {FLOOR_SHARE}% of its speed at batch {FLOOR_BATCH:,}. GRiD is timed and "
        "compared from host to host, through its NumPy binding; the targets are "
        + " and ".join(
            f"{times} at batch {batch:,}" for batch, times in TIMES_GRID.items() if batch <= LARGEST_GRID_BATCH
        )
        + ".",
        ["Robot", "Algorithm", "Precision", "Batch", "Resident", "Host to host", "GRiD", "% of floor", "Times GRiD"],
        rows,
        labels=3,
    )

"""The Hessians against Pinocchio's and against a memset of their output; the contracted forms against the gradients."""

from itertools import product

from part import Run
from tables import Report, distinct, fastest, figure, ratio, short, where
from timing import Cell, Record

DYNAMICS = ["inverse_dynamics", "forward_dynamics"]
SPEEDUP = 5
MEMSETS = 2
GRADIENTS = 4


def measure(run: Run) -> list[Record]:
    records = []
    peers = [peer for peer in run.peers() if peer.name == "pinocchio"]
    dtype, batch, unit = (run.dtypes or ["f32"])[0], (run.batches or [256])[0], run.units[0]
    for robot, dynamics in product(run.robots, DYNAMICS):
        full, contracted, gradient = (f"{dynamics}_{form}" for form in ("hessian", "hessian_contracted", "gradient"))
        cells = []
        if run.among([full]):
            cells += [Cell(robot, full, dtype, batch, path, unit) for path in ("launch", "memset")]
            cells += [Cell(robot, full, peer=peer) for peer in peers]
        if run.among([contracted]):
            cells += [Cell(robot, algorithm, dtype, batch, unit=unit) for algorithm in (contracted, gradient)]
        records += run.bench.measure(cells)
    return records


def report(records: list[Record], out: Report) -> None:
    full_rows, contracted_rows = [], []
    for robot, dynamics in product(distinct(records, "robot"), DYNAMICS):
        full = where(records, robot=robot, algorithm=f"{dynamics}_hessian")
        ours, memset = fastest(full, path="launch"), fastest(full, path="memset")
        theirs = fastest(full, library="pinocchio")
        speedup, memsets = ratio(theirs, ours), ratio(ours, memset)
        verdicts = [figure(speedup), figure(memsets)]
        name = f"{robot} {short(dynamics)} Hessian"
        if dynamics == "inverse_dynamics" and memsets is not None:
            if memsets <= MEMSETS:
                verdicts[1] = out.judge(f"{name}, memsets", memsets, most=MEMSETS)
            else:
                verdicts[0] = out.judge(f"{name}, times Pinocchio", speedup, SPEEDUP)
        if full:
            full_rows.append([robot, short(dynamics), *map(figure, (ours, theirs, memset)), *verdicts])

        contracted = fastest(records, robot=robot, algorithm=f"{dynamics}_hessian_contracted")
        gradient = fastest(records, robot=robot, algorithm=f"{dynamics}_gradient")
        if contracted:
            cost = out.judge(f"{name}, contracted, gradients", ratio(contracted, gradient), most=GRADIENTS)
            contracted_rows.append([robot, short(dynamics), figure(contracted), figure(gradient), cost])

    for first in where(records, library="dynjit")[:1]:
        note = f"Nanoseconds a sample on one thread, {first['dtype']}, {first['unit']}, batch {first['batch']:,}."
        out.table(
            "Hessians",
            f"{note} ID's target is {SPEEDUP} times Pinocchio's f64 speed, or within {MEMSETS} memsets of the output.",
            ["Robot", "Of", "dynjit", "Pinocchio", "memset", "Times Pinocchio", "Memsets"],
            full_rows,
        )
        out.table(
            "Contracted Hessians",
            f"{note} The target is at most {GRADIENTS} gradients.",
            ["Robot", "Of", "Contracted", "Gradient", "Gradients"],
            contracted_rows,
        )

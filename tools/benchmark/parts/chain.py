"""The forward gradient of one long chain, against Pinocchio's."""

from part import Run
from robots import generate
from tables import Report, distinct, fastest, figure, ratio, where
from timing import Cell, Record

ALGORITHM = "forward_dynamics_gradient"
JOINTS = (100, 350)
COLUMNS = [("f64", 1), ("f64", 16), ("f32", 16)]
TOLERANCES = {"f64": 0, "f32": 0.1}  # A chain of 350 has a mass matrix that f32 can barely invert.


def measure(run: Run) -> list[Record]:
    peers = [peer for peer in run.peers() if peer.name == "pinocchio"]
    records = []
    for joints in JOINTS:
        robot = generate(joints, run.bench.scratch, limb=joints, floating=False)
        cells = [
            Cell(robot, ALGORITHM, dtype, batch, unit=run.units[0], tolerance=TOLERANCES[dtype])
            for dtype, batch in COLUMNS
        ]
        cells += [Cell(robot, ALGORITHM, peer=peer) for peer in peers]
        records += [{**record, "joints": joints} for record in run.bench.measure(cells)]
    return records


def report(records: list[Record], out: Report) -> None:
    rows = []
    for joints in distinct(records, "joints"):
        group = where(records, joints=joints)
        theirs = fastest(group, library="pinocchio")
        for dtype, batch in COLUMNS:
            for ours in where(group, library="dynjit", dtype=dtype, batch=batch):
                name = f"A chain of {joints}, FD gradient, {dtype} at batch {batch}, times Pinocchio"
                speedup = out.judge(name, ratio(theirs, ours["ns_per_sample"]), 1 if joints == JOINTS[-1] else None)
                times = [figure(ns and ns / 1e3) for ns in (ours["ns_per_sample"], theirs)]
                rows.append([str(joints), f"{dtype}, {batch}", *times, speedup, f"{ours['error']:.0e}"])
    out.table(
        "A long chain",
        "The FD gradient of hinges in one chain on a fixed base, in microseconds a sample on one thread. "
        f"The target for {JOINTS[-1]} joints is Pinocchio's f64 speed.",
        ["Joints", "Precision, batch", "dynjit", "Pinocchio", "Times Pinocchio", "Error"],
        rows,
    )

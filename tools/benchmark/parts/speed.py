"""One thread against the peers, by batch, precision and vector unit."""

from itertools import product

from machine import say
from part import Run
from tables import CORE, DYNAMICS_AND_GRADIENTS, Report, distinct, fastest, figure, groups, ratio, short, where
from timing import Cell, Record

BATCHES = [1, 16, 256, 1024, 65536]
# Times Pinocchio's speed with AVX-512, for the dynamics and for their gradients.
TARGETS = {("f32", 1024): (35, 15), ("f64", 1024): (18, 8), ("f64", 1): (2.5, 1.3)}
AVX2_SHARE = 40


def measure(run: Run) -> list[Record]:
    records, peers = [], run.peers()
    for robot, algorithm in product(run.robots, run.algorithms or CORE):
        say(f"{robot.name} {algorithm}")
        settings = product(run.dtypes or ["f32", "f64"], run.batches or BATCHES, run.units)
        cells = [Cell(robot, algorithm, dtype, batch, unit=unit) for dtype, batch, unit in settings]
        records += run.bench.measure(cells + [Cell(robot, algorithm, peer=peer) for peer in peers])
    return records


def target(algorithm: str, dtype: str, batch: int) -> float | None:
    if algorithm not in DYNAMICS_AND_GRADIENTS or (dtype, batch) not in TARGETS:
        return None
    return TARGETS[dtype, batch][algorithm.endswith("_gradient")]


def report(records: list[Record], out: Report) -> None:
    units = distinct(records, "unit")
    if not units:
        return
    own = where(records, library="dynjit")
    columns = list(product(distinct(own, "dtype"), distinct(own, "batch")))
    header = ["Robot", "Algorithm", *(f"{dtype}, {batch:,}" for dtype, batch in columns)]
    compilers = distinct(where(records, library="pinocchio"), "compiler")
    times, speedups, shares = [], [], []
    for robot, algorithm, group in groups(records):
        label = [robot, short(algorithm)]
        ours = {key: fastest(group, unit=units[0], dtype=key[0], batch=key[1]) for key in columns}
        theirs = [fastest(group, library="pinocchio", compiler=compiler) for compiler in compilers]
        times.append([*label, *map(figure, [*ours.values(), *theirs, fastest(group, library="mujoco")])])
        speedups.append(label.copy())
        shares.append(label.copy())
        for (dtype, batch), ns in ours.items():
            name = f"{robot} {short(algorithm)}, {dtype} at batch {batch:,}"
            least = target(algorithm, dtype, batch) if units[0] == "avx512" else None
            speedup = ratio(fastest(group, library="pinocchio"), ns)
            speedups[-1].append(out.judge(f"{name}, times Pinocchio", speedup, least))
            share = ratio(ns, fastest(group, unit="avx2", dtype=dtype, batch=batch)) if len(units) > 1 else None
            shares[-1].append(out.judge(f"{name}, AVX2's per cent", share and 100 * share, least and AVX2_SHARE))

    wanted = "; ".join(f"{dtype} at {batch:,}: {a} and {b}" for (dtype, batch), (a, b) in TARGETS.items())
    note = f"One thread, {units[0]}, by precision and batch."
    out.table(
        "Times Pinocchio's f64 speed",
        f"{note} The targets for the dynamics and for their gradients, with avx512, are {wanted}.",
        header,
        speedups,
    )
    versions = " and ".join(distinct(records, "version"))
    out.table(
        "Nanoseconds a sample",
        note + (f" The peers, {versions}, compute in f64, a sample at a time." if versions else ""),
        [*header, *(f"Pinocchio, {compiler}" for compiler in compilers), "MuJoCo"],
        times,
    )
    out.table("AVX2", f"Per cent of the speed with AVX-512. The target is {AVX2_SHARE}.", header, shares)

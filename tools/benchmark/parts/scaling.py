"""A generated robot of 350 joints against one of 35."""

from part import Run
from robots import generate
from tables import Report, distinct, figure, ratio, short, where
from timing import Cell, Record

from parts.start import cold_start

JOINTS = (35, 350)
ABOUT_LINEAR = 15
# The title, the key, its factor, and the target for the ratio.
QUANTITIES = [
    ("CPU ms to a first result", "cpu_seconds", 1e3, ABOUT_LINEAR),
    ("of which loading", "load_cpu_seconds", 1e3, ABOUT_LINEAR),
    ("Peak MB added", "peak_bytes", 1e-6, ABOUT_LINEAR),
    ("ns a sample", "ns_per_sample", 1, None),
]


def measure(run: Run) -> list[Record]:
    robots = [generate(joints, run.bench.scratch) for joints in JOINTS]
    records = []
    for algorithm in run.among(["inverse_dynamics", "forward_dynamics"]):
        speeds = run.bench.measure([Cell(robot, algorithm, "f32", 1024, unit=run.units[0]) for robot in robots])
        for robot in robots:
            speed = where(speeds, robot=robot.name) or [{"ns_per_sample": None}]
            records.append({**speed[0], **cold_start(run, robot, algorithm)})
    return records


def report(records: list[Record], out: Report) -> None:
    rows = []
    for algorithm in distinct(records, "algorithm"):
        for title, key, factor, most in QUANTITIES:
            small, large = (record[key] and record[key] * factor for record in where(records, algorithm=algorithm))
            name = f"{short(algorithm)}, {JOINTS[1]} joints over {JOINTS[0]}, {title}"
            growth = out.judge(name, ratio(large, small), most=most)
            rows.append([short(algorithm), title, figure(small), figure(large), growth])
    out.table(
        "Ten times the joints",
        "Generated robots with limbs of seven hinges on a floating trunk; f32, one thread, batch 1,024. "
        f"The target for time and memory is about linear growth: at most {ABOUT_LINEAR} times.",
        ["Algorithm", "", *(f"{joints} joints" for joints in JOINTS), "Ratio"],
        rows,
    )

"""The sizes of a multiprocessor's instruction caches, and the rate at which it fetches code past them."""

from collections.abc import Iterator

from tables import Report, distinct, figure, ratio, where
from timing import Record

from survey.bundle import Bundle
from survey.fma_code import WARPS, FmaCode
from survey.jobs import Job
from survey.probe import TIMING, all_right, measure

SIZES = [FmaCode(kilobytes) for kilobytes in (8, 16, 32, 64, 96, 128, 192, 256, 512, 1024)]
KILOBYTES_RUN = 6144  # By each warp. Every size divides it, and it dwarfs the cost of a launch.
FORMS = {
    "One warp": ("same", 1),
    f"{WARPS} warps, the same code": ("same", WARPS),
    f"{WARPS} warps, different code": ("different", WARPS),
}


def probe_fetching(bundle: Bundle) -> list[Record]:
    sides = [
        code.side(bundle, label, entry, warps, passes=1 if bundle.emulated else KILOBYTES_RUN // code.kilobytes)
        for code in SIZES
        for label, (entry, warps) in FORMS.items()
    ]
    return all_right(measure(bundle, None, {1: sides}, TIMING))


def jobs(bundle: Bundle) -> Iterator[Job]:
    yield Job("straight-line FMAs", lambda: probe_fetching(bundle), SIZES)


def tables(records: list[Record], _: Record, out: Report) -> None:
    rows = []
    for kilobytes in distinct(records, "kilobytes"):
        cells = where(records, kilobytes=kilobytes)
        rates = [ratio(cell["fmas"] * cell["warps"] / 1e3, cell.get("graph_us")) for cell in cells]
        rows.append([figure(kilobytes), *map(figure, rates)])
    note = (
        "Warp instructions that a multiprocessor issues in a nanosecond, in a loop of straight-line FMAs. With "
        "different code, each warp has an equal part of it to itself. A fall from one row to the next marks a "
        "cache's size."
    )
    out.table("Fetching code", note, ["Code, KB", *FORMS], rows, labels=1)

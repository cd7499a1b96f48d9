"""GRiD's kernels as sides of a comparison. grid_kernels.py compiles them while the bundle is packed."""

import json
import re
from pathlib import Path

from robots import Robot
from tables import DYNAMICS_AND_GRADIENTS
from timing import Record

from survey.bundle import Bundle
from survey.probe import Side

THREADS = (32, 64, 128, 256, 512)


def folder_of(bundle: Bundle, robot: Robot) -> Path:
    return bundle.compiled / f"grid-{robot.name}-{robot.base}"


def model_of(bundle: Bundle, robot: Robot) -> Record | None:
    """What grid/tables.cu printed, with GRiD's version, its kernels' names and their architecture."""
    file = folder_of(bundle, robot) / "model.json"
    return json.loads(file.read_text()) if file.exists() else None


def image_of(bundle: Bundle, robot: Robot, model: Record) -> Path:
    folder = folder_of(bundle, robot)
    if bundle.emulated:  # It has only exact arithmetic, and GRiD's flags ask for the quick kind.
        exact = re.sub(r"\.(approx|full)\b", ".rn", (folder / "kernels.ptx").read_text().replace(".ftz", ""))
        (folder / "exact.ptx").write_text(exact)
        return folder / "exact.ptx"
    return folder / ("kernels.cubin" if model["architecture"] == bundle.architecture else "kernels.ptx")


def launch_shapes(bundle: Bundle, robot: Robot, algorithm: str, model: Record) -> list[Side]:
    """Every tier at several block sizes, since GRiD's own choices were tuned on one kind of GPU."""
    index, image, sides = DYNAMICS_AND_GRADIENTS.index(algorithm), str(image_of(bundle, robot, model)), []
    for tier in model["tiers"]:
        kernel = f"{algorithm}_kernel"
        (entry,) = (name for name in model["entries"] if f"grid{len(kernel)}{kernel}IfLi{tier['number']}E" in name)
        shared_bytes = tier["shared_bytes"][index]
        for threads in [32] if bundle.emulated else sorted({*THREADS, model["own_threads"][index]}):
            if threads <= tier["most_threads"] and shared_bytes <= bundle.gpu["shared_bytes"]:
                launch = {"image": image, "entry": entry, "threads": threads, "shared_bytes": shared_bytes}
                about = {"version": model["version"], "tier": tier["name"], "block_size": threads}
                sides.append(Side("GRiD", {"kind": "grid", **launch}, about))
    return sides

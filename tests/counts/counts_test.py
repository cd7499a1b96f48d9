"""No count of these GPU kernels may rise above counts.json. To accept today's counts:

DYNJIT_UPDATE_COUNTS=1 ctest --test-dir build -R '^counts$'
"""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

from harness import BUILD, ROOT, ProgramTest

TABLE = Path(__file__).with_name("counts.json")
ROBOTS = {"humanoid": "floating", "quadruped": "floating", "arm": "fixed"}
ALGORITHMS = [
    "forward_dynamics_gradient",
    "inverse_dynamics_gradient",
    "mass_matrix_inverse",
    "mass_matrix",
    "forward_dynamics",
    "inverse_dynamics",
]
LARGE_BATCH = 65536
KERNELS = [
    *product(ROBOTS, ALGORITHMS, [LARGE_BATCH]),
    ("humanoid", "forward_dynamics", 1024),
    ("quadruped", "forward_dynamics_gradient", 16),
    ("arm", "forward_dynamics_gradient", 1024),
    ("arm", "inverse_dynamics", 16),
    ("arm", "forward_dynamics_jvp", LARGE_BATCH),
    ("quadruped", "forward_dynamics_vjp", LARGE_BATCH),
    ("quadruped", "inverse_dynamics_gradient_jvp", LARGE_BATCH),
]
# The most that each count may be of the stored one: with the NVRTC that made the table, and with another.
LIMITS = {
    "operations": (1, 1),
    "instructions": (1, 1),
    "executed": (1.01, 1.15),
    "spill_bytes": (1, None),
    "code_bytes": (1.01, 1.15),
    "serial_loads": (1, 1),
    "idle_warps_percent": (1, 1),
    "idle_lanes_percent": (1, 1),
}


def rises(stored, measured):
    same_compiler = stored["nvrtc"] == measured["nvrtc"]
    limits = {name: pair[0 if same_compiler else 1] for name, pair in LIMITS.items()}
    return [
        f"{name} rose from {stored[name]} to {measured[name]}"
        for name, limit in limits.items()
        if limit is not None and measured[name] > limit * stored[name]
    ]


class CountsTest(ProgramTest):
    def count(self, robot, algorithm, batch):
        urdf, env = ROOT / f"examples/robots/{robot}.urdf", {**self.env, "CUDA_VISIBLE_DEVICES": "0"}
        row = json.loads(
            self.execute(BUILD / "bin/dynjit_kernel_counter", urdf, ROBOTS[robot], batch, algorithm, env=env).stdout
        )
        for what in ("warps", "lanes"):
            row[f"idle_{what}_percent"] = round(100 * (1 - row[f"{what}_at_work"]))
        return f"{robot} {algorithm} at {batch}", {name: row[name] for name in (*LIMITS, "nvrtc")}

    def test_no_count_has_risen(self):
        with ThreadPoolExecutor(min(4, len(os.sched_getaffinity(0)))) as pool:
            measured = dict(pool.map(lambda kernel: self.count(*kernel), KERNELS))
        if os.environ.get("DYNJIT_UPDATE_COUNTS") == "1":
            lines = (f"  {json.dumps(kernel)}: {json.dumps(row)}" for kernel, row in sorted(measured.items()))
            TABLE.write_text("{\n" + ",\n".join(lines) + "\n}\n")
        stored = json.loads(TABLE.read_text())
        self.assertEqual(stored.keys(), measured.keys(), __doc__)
        for kernel, row in measured.items():
            with self.subTest(kernel):
                self.assertGreater(row["executed"], row["operations"] / 2, "the counters missed the launch")
                self.assertEqual(rises(stored[kernel], row), [], __doc__)

    def test_each_rise_is_caught(self):
        stored = {**dict.fromkeys(LIMITS, 100), "spill_bytes": 0, "nvrtc": "13.0"}
        for name in LIMITS:
            self.assertEqual(len(rises(stored, {**stored, name: stored[name] + 4})), 1, name)
        self.assertEqual(rises(stored, {**stored, "executed": 104, "spill_bytes": 4, "nvrtc": "12.9"}), [])

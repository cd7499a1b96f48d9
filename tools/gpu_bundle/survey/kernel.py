"""A kernel of dynjit's, as the command and the probe are told of it."""

from dataclasses import dataclass

from robots import Robot
from tables import DYNAMICS_AND_GRADIENTS
from timing import TOLERANCES, Record

from survey.bundle import Bundle

FD_GRADIENT = "forward_dynamics_gradient"
SMALL_BATCH, MEDIUM_BATCH, LARGE_BATCH = 16, 1024, 65536  # One of each class of layout.
STEPS = 3


@dataclass(frozen=True)
class Kernel:
    robot: Robot
    algorithm: str
    dtype: str = "f32"
    outputs: tuple[str, ...] = ()
    frames: tuple[str, ...] = ()
    expected_batch: int = LARGE_BATCH  # Always set, or else a call's batch would choose a layout not compiled ahead.
    tier: str | None = None
    shared_budget: int | None = None
    samples_per_block: int | None = None

    @property
    def layout(self) -> Record:
        names = ("expected_batch", "tier", "shared_budget", "samples_per_block")
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}

    @property
    def flags(self) -> list[str]:
        options = {"dtype": self.dtype, "outputs": ",".join(self.outputs), "frames": ",".join(self.frames)}
        return [f"--{name.replace('_', '-')}={value}" for name, value in (options | self.layout).items() if value != ""]

    def compile(self, bundle: Bundle) -> Record:
        """Its report. It is a look-up if the kernel is in the cache."""
        words = [*self.robot.arguments, self.algorithm, *self.flags, f"--arch={bundle.architecture}"]
        return dict(bundle.dynjit("compile", *words)[0])

    def workload(self) -> Record:
        return {
            "urdf": str(self.robot.path),
            "floating": self.robot.floating,
            "algorithm": self.algorithm,
            "dtype": self.dtype,
            "outputs": self.outputs,
            "steps": STEPS * self.algorithm.startswith("rollout"),
            "tolerance": TOLERANCES[self.dtype],
        }


def timed_kernel(robot: Robot, algorithm: str, batch: int = LARGE_BATCH) -> Kernel:
    """With the outputs that GRiD has: its forward gradient is only by q and v."""
    return Kernel(robot, algorithm, outputs=("da_dq", "da_dv") * (algorithm == FD_GRADIENT), expected_batch=batch)


def timed_pairs(bundle: Bundle) -> list[tuple[Robot, str]]:
    return [(robot, algorithm) for robot in bundle.robots for algorithm in DYNAMICS_AND_GRADIENTS]

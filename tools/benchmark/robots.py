"""The robots of a run."""

import xml.etree.ElementTree as ET
from dataclasses import dataclass
from pathlib import Path

from machine import BenchmarkError

EXAMPLES = Path(__file__).resolve().parents[2] / "examples/robots"
DEFAULT = [f"{EXAMPLES}/arm.urdf", f"{EXAMPLES}/quadruped.urdf:floating", f"{EXAMPLES}/humanoid.urdf:floating"]


@dataclass(frozen=True)
class Robot:
    path: Path
    floating: bool = False

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def base(self) -> str:
        return "floating" if self.floating else "fixed"

    @property
    def arguments(self) -> list[str]:
        """For the dynjit command."""
        return [str(self.path), *(["--floating-base"] if self.floating else [])]


def parse(words: list[str]) -> list[Robot]:
    """Each word is PATH or PATH:floating."""
    robots = [Robot(Path(word.removesuffix(":floating")).resolve(), word.endswith(":floating")) for word in words]
    for robot in robots:
        if not robot.path.is_file():
            raise BenchmarkError(f"there is no file {robot.path}; give a robot as PATH or PATH:floating")
        if sum(other.name == robot.name for other in robots) > 1:
            raise BenchmarkError(f"two robots are called {robot.name}; rename one file, or run them one at a time")
    return robots


def for_peers(robot: Robot, folder: Path) -> Robot:
    """A copy with no meshes to look for, and with its joints and links in dynjit's order, which MuJoCo then keeps."""
    try:
        root = ET.parse(robot.path).getroot()
    except ET.ParseError as error:
        raise BenchmarkError(f"the peers cannot read {robot.path} ({error}); pass --peers none") from error
    joints = sorted(root.findall("joint"), key=lambda joint: joint.get("name", ""))
    place = {child.get("link"): i for i, joint in enumerate(joints) for child in joint.findall("child")}
    links = sorted(root.findall("link"), key=lambda link: place.get(link.get("name"), -1))
    for link in links:
        link[:] = link.findall("inertial")
    root[:] = [*links, *joints]
    ET.ElementTree(root).write(folder / robot.path.name)
    is_free_already = any(joint.get("type") == "floating" for joint in joints)
    return Robot(folder / robot.path.name, robot.floating and not is_free_already)


def generate(joints: int, folder: Path, limb: int = 7, floating: bool = True) -> Robot:
    """Limbs of `limb` hinges on a trunk. No two links are alike, so that no work is shared between limbs."""

    def link(i: int) -> str:
        return (
            f'<link name="l{i}"><inertial><origin xyz="0.01 {0.02 + 1e-5 * i:g} 0.1"/><mass value="{1 + 0.01 * i:g}"/>'
            '<inertia ixx="0.03" iyy="0.02" izz="0.04" ixy="0.001" ixz="0.002" iyz="0.003"/></inertial></link>'
        )

    def joint(i: int) -> str:
        axis = ("1 0 0", "0 1 0", "0 0 1")[i % 3]
        return (
            f'<joint name="j{i:04}" type="continuous"><parent link="l{0 if i % limb == 1 else i - 1}"/>'
            f'<child link="l{i}"/><origin xyz="{0.05 + 1e-4 * i:g} 0 0.2"/><axis xyz="{axis}"/></joint>'
        )

    path = folder / f"joints_{joints}.urdf"
    parts = [link(0), *(link(i) + joint(i) for i in range(1, joints + 1))]
    path.write_text("\n".join([f'<robot name="{path.stem}">', *parts, "</robot>"]))
    return Robot(path, floating)

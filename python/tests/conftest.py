import os
from pathlib import Path

import pytest

import dynjit

ROOT = Path(__file__).resolve().parents[2]
ROBOTS = ROOT / "examples" / "robots"


def pytest_configure(config):
    config.addinivalue_line("markers", "gpu: needs a GPU and a CUDA build of the framework")
    config.addinivalue_line("markers", "emulated: needs a process of its own, with the emulated driver")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["DYNJIT_CACHE_DIR"] = str(tmp_path_factory.mktemp("kernels"))
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = str(tmp_path_factory.mktemp("inductor"))


@pytest.fixture(scope="session")
def arm():
    return dynjit.load(ROBOTS / "arm.urdf")


@pytest.fixture(scope="session")
def quadruped():
    return dynjit.load(ROBOTS / "quadruped.urdf", floating_base=True)


@pytest.fixture(scope="session")
def ball():
    """Small, and with a quaternion."""
    return dynjit.load(ROOT / "tests/fixtures/ball.urdf")


@pytest.fixture(
    params=[
        ("inverse_dynamics", {}),
        ("forward_dynamics", {"parameters": ["inertia", "armature", "damping", "friction", "gravity"]}),
        ("forward_dynamics", {"f_ext": True, "frames": ["tip"]}),
        ("frame_pose", {"frames": ["tip"]}),
        ("energy+bias_torque", {}),
        ("step", {"outputs": ["v_next"]}),
        ("rollout", {"parameters": ["inertia"]}),
    ],
    ids=lambda case: "-".join([case[0], *case[1]]),
)
def differentiable(request, ball):
    """A kernel, and inputs for it that differ in each sample, parameters included."""
    algorithm, options = request.param
    kernel = ball.kernel(algorithm, **options)
    return kernel, list(kernel.random_inputs(2, steps=2).values())

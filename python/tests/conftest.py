import contextlib
import os
import re
import signal
import sys
import uuid
from pathlib import Path

import numpy as np
import pytest

import dynjit

ROOT = Path(__file__).resolve().parents[2]
ROBOTS = ROOT / "examples" / "robots"
ON_EMULATOR = [
    pytest.mark.emulated,
    pytest.mark.skipif(os.environ.get("DYNJIT_EMULATOR_DEVICES") != "2", reason="tools/test-python.sh runs these"),
    pytest.mark.usefixtures("cupy"),
]


def pytest_configure(config):
    config.addinivalue_line("markers", "gpu: needs a GPU and a CUDA build of the framework")
    config.addinivalue_line("markers", "emulated: needs a process of its own, with the emulated driver")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["DYNJIT_CACHE_DIR"] = str(tmp_path_factory.mktemp("kernels"))
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = str(tmp_path_factory.mktemp("inductor"))


@pytest.fixture
def cupy(monkeypatch):
    """The stand-in, on a fresh stream of the first emulated device."""
    import emulated_cupy

    monkeypatch.setitem(sys.modules, "cupy", emulated_cupy)
    emulated_cupy.made_empty.clear()
    with emulated_cupy.cuda.Device(0):
        monkeypatch.setattr(emulated_cupy.current, "stream", emulated_cupy.new_stream())
        yield emulated_cupy


@pytest.fixture
def pendulum(arm, monkeypatch, tmp_path):
    """It shares no kernel with another test's, in memory or on disk."""
    monkeypatch.setenv("DYNJIT_CACHE_DIR", str(tmp_path))
    locked = {joint.name: 0.0 for joint in arm.joints if joint.v_index != 1}
    return dynjit.from_string((ROBOTS / "arm.urdf").read_text() + f"<!-- {uuid.uuid4()} -->", locked_joints=locked)


@pytest.fixture
def taped(pendulum):
    """A kernel that needs scratch in every layout, since it stores each step."""
    return pendulum.kernel("rollout_vjp", autotune=False)


@contextlib.contextmanager
def signalled(handler, seconds=0.02):
    """The signal comes after that much computing, however busy the machine is."""
    before = signal.signal(signal.SIGVTALRM, handler)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


@contextlib.contextmanager
def interrupted(seconds=0.02):
    """The block must end by what Ctrl-C raises."""
    with pytest.raises(KeyboardInterrupt), signalled(signal.default_int_handler, seconds):
        yield


@pytest.fixture
def overflowing(arm):
    """A state whose kinetic energy and its derivatives are not finite, and the gradient of its potential energy."""
    q, v = arm.kernel("energy").random_inputs(3).values()
    return q, v * np.inf, arm.gravity_torque(q)


def steered_sum(x, inputs, weights, W):
    """A body with two named sizes and a shared matrix."""
    last, path = dynjit.scan(lambda x, u: (np.tanh(W @ x + u),) * 2, x, inputs)
    total, _ = dynjit.scan(lambda total, w: (total + np.sin(w * last[0]), None), 0.0, weights)
    return total, path


@pytest.fixture(scope="session")
def steered():
    return dynjit.function(x=2, inputs=("T", 2), weights=("N",), W=dynjit.Shared((2, 2)))(steered_sum)


def steered_inputs(*batch):
    rng = np.random.default_rng(0)
    return [rng.uniform(-1, 1, shape) for shape in [(*batch, 2), (*batch, 3, 2), (4,), (2, 2)]]


def compiled_layouts():
    """The class of batch of each GPU kernel in the cache."""
    names = (path.name for path in Path(os.environ["DYNJIT_CACHE_DIR"]).rglob("*-cu1*") if path.suffix != ".lock")
    return sorted(re.search("small|medium|large", name)[0] for name in names)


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
        ("rollout", {"f_ext_path": True, "frames": ["tip"]}),
        ("frame_error", {"frames": ["tip"]}),
        ("integrate_gradient+difference_gradient", {}),
    ],
    ids=lambda case: "-".join([case[0], *case[1]]),
)
def differentiable(request, ball):
    """A kernel, and inputs for it that differ in each sample, parameters included."""
    algorithm, options = request.param
    kernel = ball.kernel(algorithm, **options)
    return kernel, list(kernel.random_inputs(2, steps=2).values())

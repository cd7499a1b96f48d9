import pytest
from numpy.testing import assert_allclose

pytestmark = pytest.mark.gpu


def test_cupy_arrays_are_computed_on_their_stream(quadruped):
    cupy = pytest.importorskip("cupy", reason="CuPy is not installed")
    if not cupy.cuda.is_available():
        pytest.skip("CuPy finds no CUDA device")
    q, v, tau, _ = quadruped.kernel("step").random_inputs(1000).values()
    with cupy.cuda.Stream(non_blocking=True):
        both = cupy.hstack([cupy.asarray(q), cupy.asarray(v)])
        state = both[:, : quadruped.nq], both[:, quadruped.nq :]
        quadruped.step(*state, cupy.asarray(tau[0]), 0.01, out=state)
        assert_allclose(state[1].get(), quadruped.step(q, v, tau[0], 0.01).v_next, atol=1e-8)

"""What a model tells of itself, and the options that add to it."""

import copy
import pickle

import numpy as np
import pytest
from conftest import ROBOTS
from numpy.testing import assert_allclose, assert_array_equal

import dynjit

ARM = ROBOTS / "arm.urdf"


def test_joints_have_limits_and_links_and_are_values():
    joints = dynjit.load(ARM, floating_base=True).joints
    base, _, second = joints[:3]
    assert (second.lower, second.upper, second.effort, second.velocity) == (-2.1, 2.1, 180, 2)
    assert (second.parent, second.link, second.parent_joint) == ("link1", "link2", 1)
    assert (base.parent, base.parent_joint, base.effort, base.velocity) == ("", -1, np.inf, np.inf)
    assert pickle.loads(pickle.dumps(joints)) == copy.deepcopy(joints) == joints
    assert len(set(joints)) == 8
    with pytest.raises(AttributeError):
        second.lower = 0


def test_the_first_form_of_a_joints_pickle_loads():
    stored = (
        b"cdynjit._joint\n_unpickle_1\n((dVname\nVelbow\nsVtype\nVrevolute\nsVq_index\nI7\nsVv_index\nI6\nsVnq\nI1\n"
        b"sVnv\nI1\nsVlower\nF-2.0\nsVupper\nF2.0\nsVeffort\nF10.0\nsVvelocity\nFinf\nsVparent\nVupper\n"
        b"sVlink\nVlower\nsVparent_joint\nI0\nstR."
    )
    joint = pickle.loads(stored)
    assert (joint.name, joint.q_index, joint.effort, joint.velocity, joint.link) == ("elbow", 7, 10, np.inf, "lower")


def test_limits_are_arrays_by_coordinate():
    model = dynjit.load(ARM, floating_base=True)
    assert_array_equal(model.lower[:9], [-np.inf] * 7 + [-2.9, -2.1])
    assert_array_equal(model.upper, -model.lower)
    assert_array_equal(model.effort[:9], [np.inf] * 6 + [180, 180, 100])
    assert_array_equal(model.max_velocity[5:11], [np.inf, 2, 2, 2, 2, 3])
    assert (len(model.lower), len(model.effort), len(model.max_velocity)) == (model.nq, model.nv, model.nv)


def test_random_configurations_fill_the_limits_and_follow_the_seed(quadruped):
    q = quadruped.random_configuration(500, 3)
    assert (q.shape, q.dtype) == ((500, 19), np.float64)
    assert ((quadruped.lower <= q) & (q <= quadruped.upper)).all()
    assert_allclose(np.ptp(q[:, 7:], axis=0), (quadruped.upper - quadruped.lower)[7:], 0.05)
    assert_allclose(np.linalg.norm(q[:, 3:7], axis=1), 1)
    assert_array_equal(quadruped.random_configuration((2, 3), seed=3), q[:6].reshape(2, 3, 19))
    assert (quadruped.random_configuration(seed=4) != q[0]).all()
    assert quadruped.random_configuration(0).shape == (0, 19)
    for arguments, error in [((-1,), ValueError), ((1.5,), TypeError), ((1, -1), ValueError)]:
        with pytest.raises(error):
            quadruped.random_configuration(*arguments)


def test_rounding_to_float32_does_not_pass_a_limit():
    """One float32 lies between these limits, and both round away from it."""
    model = dynjit.from_string(ARM.read_text().replace('"-2.9" upper="2.9"', '"1.00000001" upper="1.00000023"'))
    q = model.random_configuration(100, dtype="float32")
    assert_array_equal(q[:, 0], np.full(100, 1 + 2**-23, np.float32), strict=True)


def test_own_values_come_in_either_precision(arm):
    for values in (arm.neutral, lambda **dtype: arm.parameter("inertia", **dtype)):
        assert values().dtype == np.float64
        assert_array_equal(values(dtype=np.float32), values().astype(np.float32), strict=True)
        with pytest.raises(TypeError, match="float32 or float64, not int64"):
            values(dtype=int)


def test_an_extra_frame_lies_at_its_offset_and_pickles():
    offset = np.array([0.1, 0.2, 0.3])
    frames = {"tip": ("tool", offset, [0, 0, np.pi / 2]), "beyond": ("tip", (1, 0, 0))}
    model = pickle.loads(pickle.dumps(dynjit.load(ARM, extra_frames=frames)))
    assert model.frames[-2:] == ["tip", "beyond"]
    (tool, tip, beyond), (R, *_) = model.frame_pose(model.random_configuration(), frames=["tool", "tip", "beyond"])
    assert_allclose([tip, beyond], [tool + R @ offset, tip + R[:, 1]], atol=1e-14)


def test_offsets_that_print_alike_do_not_share_a_kernel():
    models = [dynjit.load(ARM, extra_frames={"tip": ("tool", np.array([0, 0, z]))}) for z in (1, 1 + 1e-10)]
    near, far = (model.frame_pose(np.zeros(7), frames="tip").position for model in models)
    assert_allclose(np.linalg.norm(far - near), 1e-10, 1e-4)


@pytest.mark.parametrize(
    ("frames", "error", "message"),
    [
        (["tip"], TypeError, "mapping from a name to"),
        ({"tip": "tool"}, TypeError, "but 'tip' is 'tool'"),
        ({"tip": ("tool", [0, 0])}, TypeError, "three numbers"),
        ({"tip": (7, [0, 0, 0])}, TypeError, "mapping from a name to"),
        ({"tip": ("tol", [0, 0, 0])}, ValueError, "tool"),
    ],
)
def test_a_bad_extra_frame_is_refused(frames, error, message):
    with pytest.raises(error, match=message):
        dynjit.load(ARM, extra_frames=frames)


def test_lenient_skips_what_is_otherwise_refused(arm):
    text = ARM.read_text().replace("</robot>", '<xacro:gripper xmlns:xacro="x"/></robot>')
    with pytest.raises(ValueError, match="lenient"):
        dynjit.from_string(text)
    model = dynjit.from_string(text, lenient=True)
    assert "xacro" in model.warnings[0]
    assert_array_equal(model.gravity_torque(np.ones(7)), arm.gravity_torque(np.ones(7)))


def test_a_rollout_takes_a_wrench_for_each_step(arm):
    q, v, tau, _, path = arm.kernel("rollout", f_ext_path=True, frames="tool").random_inputs(steps=3).values()
    found = arm.rollout(q, v, tau, 0.01, f_ext_path=path, frames="tool")
    for torques, wrenches in zip(tau, path, strict=True):
        q, v = arm.step(q, v, torques, 0.01, f_ext=wrenches, frames="tool")
    assert_allclose(found.v_path[-1], v, 1e-10)
    assert arm.rollout(q, v, tau, 0.01, f_ext=path, frames="tool").v_path.shape == (3, 3, 7)
    with pytest.raises(ValueError, match=r"f_ext_path has shape \(2, 1, 6\), but needs \(\.\.\., 3, 1, 6\)"):
        arm.rollout(q, v, tau, 0.01, f_ext_path=path[:2], frames="tool")
    with pytest.raises(ValueError, match="f_ext_path, which is for rollout"):
        arm.step(q, v, tau[0], 0.01, f_ext_path=path, frames="tool")

"""Each pair of shapes whose contact points are MuJoCo's gives MuJoCo's acceleration, at any pose."""

import mujoco
import numpy as np
import pytest

import dynjit

SIZES = {
    "plane": "1 1 1",
    "sphere": ".11",
    "capsule": ".07 .16",
    "ellipsoid": ".08 .13 .17",
    "cylinder": ".15 .09",
    "box": ".09 .14 .18",
}
PAIRS = [
    *(("plane", shape) for shape in ("sphere", "capsule", "ellipsoid", "cylinder", "box")),
    *(("sphere", shape) for shape in ("sphere", "capsule", "cylinder", "box")),
    ("capsule", "capsule"),
]
COUNT = 200


def two_shapes(first, second, turn):
    """The first is fixed. Friction is a pyramid, so the first tangent matters too."""
    return f"""
    <mujoco>
      <option tolerance="0" iterations="200" ls_iterations="100" ls_tolerance="1e-6"/>
      <default><geom margin=".005" friction=".6"/></default>
      <worldbody>
        <geom type="{first}" size="{SIZES[first]}" pos=".02 -.01 .03" quat="{" ".join(map(str, turn))}"/>
        <body><freejoint/><geom type="{second}" size="{SIZES[second]}"/></body>
      </worldbody>
    </mujoco>"""


def expect_mujocos_acceleration(first, second, turn, own_turns):
    """Of the second shape, near the first or deep in it. Returns each pose's number of contacts."""
    text, rng = two_shapes(first, second, turn), np.random.default_rng(0)
    q = np.c_[rng.normal(0, 0.1, (COUNT, 3)), own_turns / np.linalg.norm(own_turns, axis=1, keepdims=True)]
    v = rng.normal(0, 2, (COUNT, 6))
    m = mujoco.MjModel.from_xml_string(text)
    d = mujoco.MjData(m)
    wanted, contacts = [], []
    for d.qpos, d.qvel in zip(q, v, strict=True):
        mujoco.mj_forward(m, d)
        wanted.append(d.qacc.copy())
        contacts.append(d.ncon)
    got = dynjit.from_string(text).simulate_step(q, v, np.zeros((COUNT, 0))).a
    assert np.max(np.linalg.norm(got - wanted, axis=1) / np.linalg.norm(wanted, axis=1)) < 1e-6
    assert np.count_nonzero(contacts) > COUNT / 4
    return contacts


@pytest.mark.parametrize(("first", "second"), PAIRS)
def test_any_pose(first, second):
    expect_mujocos_acceleration(first, second, (4, 1, -2, 3), np.random.default_rng(1).normal(size=(COUNT, 4)))


@pytest.mark.parametrize(("first", "second"), [pair for pair in PAIRS if pair[1] in ("capsule", "cylinder", "box")])
def test_aligned_axes(first, second):
    turns = np.array([[1, 0, 0, 0], [0, 1, 0, 0], [1, 1, 1, 1], [1, -1, 1, 1]])
    expect_mujocos_acceleration(first, second, turns[0], np.resize(turns, (COUNT, 4)))


def test_capsules_on_either_side_of_parallel():
    turns = np.c_[np.ones(COUNT), np.random.default_rng(1).normal(0, 4e-5, (COUNT, 3))]
    contacts = expect_mujocos_acceleration("capsule", "capsule", (1, 0, 0, 0), turns)
    assert min(contacts.count(1), contacts.count(2)) > 20


@pytest.mark.parametrize("first", ["capsule", "box"])
def test_gradient_of_a_shape_on_a_box(first):
    """These points are not MuJoCo's, so the oracle is differences of the step itself."""
    model, rng = dynjit.from_string(two_shapes(first, "box", (4, 1, -2, 3))), np.random.default_rng(0)
    turns = rng.normal(size=(COUNT, 4))
    q = np.c_[rng.normal(0, 0.12, (COUNT, 3)), turns / np.linalg.norm(turns, axis=1, keepdims=True)]
    v, ctrl, direction = rng.normal(0, 0.5, (COUNT, 6)), np.zeros((COUNT, 0)), rng.normal(size=(COUNT, 6))
    ahead, behind = (model.simulate_step(model.integrate(q, h * direction), v, ctrl).v_next for h in (1e-7, -1e-7))
    wanted = (ahead - behind) / 2e-7
    got = np.einsum("bij,bj->bi", model.simulate_step_gradient(q, v, ctrl).A[:, 6:, :6], direction)
    assert np.mean(np.linalg.norm(wanted, axis=1) > 1) > 0.5
    np.testing.assert_allclose(got, wanted, rtol=1e-4, atol=1e-4)

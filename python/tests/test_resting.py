"""Shapes stay at rest on boxes for 10 s in f32. Those pairs have contact points of dynjit's own choosing."""

import numpy as np
import pytest

import dynjit

STEPS, SUBSTEPS = 100, 50  # Of 2 ms.
FLOOR = '<geom type="plane" size="1 1 1"/>'
FIRM_FRICTION = '<option cone="elliptic" impratio="100"/>'


def free(shape, size):
    return f'<body><freejoint/><geom type="{shape}" size="{size}"/></body>'


def scene(*parts, after=""):
    return dynjit.from_string(f"<mujoco><worldbody>{''.join(parts)}</worldbody>{after}</mujoco>")


def turn(axis, degrees):
    half = np.radians(degrees) / 2
    return [np.cos(half), *np.sin(half) * np.array(axis)]


def level(x, y, z, yaw=0):
    return [x, y, z, *turn([0, 0, 1], yaw)]


def lying(x, y, z, yaw):
    """A capsule's pose, with its axis `yaw` from x."""
    return [x, y, z, *turn([-np.sin(np.radians(yaw)), np.cos(np.radians(yaw)), 0], 90)]


def run(model, starts, ctrl=()):
    q = np.array(starts, np.float32)
    v, plan = np.zeros((len(q), model.nv), np.float32), np.full((len(q), STEPS, model.nu), ctrl, np.float32)
    return model.simulate(q, v, plan, substeps=SUBSTEPS)


def expect_rest(model, starts, places=None):
    """It settles within 2 s near `places`, by default where it starts. Soft friction creeps a little, as in MuJoCo."""
    q, v = run(model, starts)
    np.testing.assert_allclose(q[:, -1], starts if places is None else places, rtol=0, atol=3e-3)
    np.testing.assert_allclose(v[:, 20:], 0, atol=2e-4)


@pytest.mark.parametrize("size", [".1 .1 .05", ".04 .06 .05", ".25 .18 .05", ".3 .03 .05"])
def test_a_box_rests_on_a_box(size):
    model = scene(FLOOR, free("box", ".1 .1 .05"), free("box", size))
    places = [(0, 0), (0.03, 0), (0.02, -0.04)]
    yaws = [0, 0.01, 1, 10, 30, 45, 60, 90, 135, 170]
    expect_rest(model, [level(0, 0, 0.05) + level(x, y, 0.15, yaw) for x, y in places for yaw in yaws])


def test_a_plank_rests_across_a_plank():
    model = scene('<geom type="box" size=".4 .04 .02"/>', free("box", ".2 .04 .02"))
    expect_rest(model, [level(0.1, 0, 0.04, yaw) for yaw in range(0, 180, 15)])


def test_a_dropped_box_lands_on_a_face():
    model = scene('<geom type="box" size="1 1 .1" pos="0 0 -.1"/>', free("box", ".05 .05 .05"))
    turns = np.random.default_rng(0).normal(size=(16, 4))
    q, v = run(model, [[0, 0, 0.3, *t / np.linalg.norm(t)] for t in turns])
    np.testing.assert_allclose(q[:, -1, 2], 0.05, atol=1e-3)
    np.testing.assert_allclose(v[:, -1], 0, atol=1e-3)


def test_a_box_past_the_edge_falls():
    model = scene('<geom type="box" size=".1 .1 .05"/>', free("box", ".05 .05 .05"))
    q, _ = run(model, [level(x, 0, 0.1) for x in (0.09, 0.11)])
    assert q[0, -1, 2] > 0.09
    assert q[1, -1, 2] < -1


def test_a_stack_of_three_stands():
    model = scene(FLOOR, *[free("box", ".05 .05 .05")] * 3)
    askew = [(0, 0), (0, 45), (0, 20), (0.01, 0), (0.01, 30), (0.005, 1)]
    expect_rest(model, [[x for k in range(3) for x in level(k * dx, 0, 0.05 + 0.1 * k, k * yaw)] for dx, yaw in askew])


@pytest.mark.parametrize("half_length", [0.05, 0.1, 0.3])
def test_a_capsule_lies_on_a_box(half_length):
    """Within the face, or past one edge or two. One that falls 30 cm sinks in past its axis at first."""
    model = scene('<geom type="box" size=".1 .1 .1" pos="0 0 -.1"/>', free("capsule", f".01 {half_length}"))
    places = [lying(x, 0, 0.01, yaw) for x in (0, 0.06) for yaw in (0, 90)]
    expect_rest(model, [*places, lying(0, 0, 0.3, 0)], [*places, lying(0, 0, 0.01, 0)])


def test_a_capsule_leans_across_an_edge():
    block = '<geom type="box" size=".1 .3 .1" pos=".1 0 0"/>'
    model = scene(FLOOR, block, free("capsule", ".02 .2"), after=FIRM_FRICTION)
    axis, up = np.array([np.sqrt(0.75), 0, 0.5]), np.array([-0.5, 0, np.sqrt(0.75)])
    over_edge = np.array([0, 0, 0.1]) + 0.02 * up
    foot = over_edge - (over_edge[2] - 0.02) / axis[2] * axis
    expect_rest(model, [[*foot + 0.2 * axis, *turn([0, 1, 0], 60)]])


@pytest.mark.parametrize("pad", [".005 .01 .01", ".005 .02 .02", ".005 .012 .04"])
@pytest.mark.parametrize("cone", ["pyramidal", "elliptic"])
def test_a_gripper_holds_a_cube(pad, cone):
    """Its pads are smaller than the cube's face, equal to it, or longer. Soft friction lets the cube creep down."""
    fingers = [
        f"""<body pos="{side * 0.025} 0 0">
              <joint name="{side}" type="slide" axis="{-side} 0 0" damping="20" armature=".1"/>
              <geom type="box" size="{pad}" priority="1" solref=".004 1" solimp=".95 .99 .001"/>
            </body>"""
        for side in (-1, 1)
    ]
    motors = '<actuator><position joint="-1" kp="1000"/><position joint="1" kp="1000"/></actuator>'
    model = scene(*fingers, free("box", ".02 .02 .02"), after=motors + f'<option cone="{cone}" impratio="10"/>')
    starts = [[0, 0, 0, y, 0, *turn([1, 0, 0], roll)] for y in (0, 0.003) for roll in (0, 10, 45)]
    q, v = run(model, starts, ctrl=0.01)
    np.testing.assert_allclose(q[:, -1, 2:5], np.array(starts)[:, 2:5], atol=6e-3)
    np.testing.assert_allclose(v[:, 20:, :5], 0, atol=6e-4)

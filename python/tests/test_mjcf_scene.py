"""What an MJCF puts into a simulation: each part against MuJoCo's step, and each omission by name."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import dynjit

mujoco = pytest.importorskip("mujoco")

# Every kind of constraint and transmission, with the shapes pressed into each other in the neutral pose.
WORKSHOP = """<mujoco>
  <option integrator="implicitfast" impratio="2" timestep="0.004"/>
  <default><geom size="0.1"/></default>
  <worldbody>
    <geom name="floor" type="plane" size="1 1 1" friction="0.4 0.02 0.003" margin="0.004" gap="0.05"
        solref="0.005 0.8"/>
    <site name="hook" pos="2.01 0 1" euler="0 3 0"/>
    <body name="ball" pos="0 0 0.098">
      <freejoint name="ball"/><geom name="ball" condim="6" friction="0.7 0.01 0.001" solimp="0.8 0.9 0.01"/>
      <site name="jet" pos="0 0.02 0" euler="20 0 0"/>
    </body>
    <body name="hover" pos="0.19 0 0.12"><freejoint/><geom name="hover" priority="1" condim="4" solref="-900 -40"/>
    </body>
    <body name="ghost" pos="0 0.15 0.095"><freejoint/>
      <geom name="ghost" type="capsule" size="0.1 0.001" euler="90 0 0"/></body>
    <body name="upper" pos="1 0 1" euler="0 10 0">
      <joint name="a" axis="0 1 0" pos="0 0 0.1" ref="10" range="12 40" margin="0.01" damping="0.2"
          actuatorfrcrange="-1 0.5"/>
      <geom/>
      <body name="lower" pos="0.15 0 0">
        <joint name="b" type="slide" axis="1 0 0" ref="0.2" frictionloss="3" solreffriction="0.03 1"/><geom/>
        <body name="end" pos="0.3 0 0"><joint name="c" type="ball" range="0 0.5" frictionloss="0.01"/>
          <geom pos="0 0.05 0"/></body>
      </body>
    </body>
    <body name="hung" pos="2 0 1"><freejoint/><geom contype="0" conaffinity="0"/><site name="eye" euler="0 0 2"/></body>
    <body name="rider" pos="2 0.3 1" euler="10 20 30"><freejoint/><geom contype="0" conaffinity="0"/></body>
    <body name="cart" pos="3 0 1"><joint name="d" type="slide" axis="0 1 0" ref="0.1" actuatorfrcrange="-1 1"/><geom/>
      <site name="pin"/></body>
    <body name="bob" pos="3 0.01 1"><freejoint/><geom contype="0" conaffinity="0" pos="0 0 -0.2"/><site name="ring"/>
    </body>
    <body name="marker" mocap="true"><geom contype="0" conaffinity="0"/></body>
  </worldbody>
  <contact>
    <exclude body1="ball" body2="ghost"/>
    <pair geom1="ghost" geom2="floor" condim="3" friction="0.3 0.6 0.01 0.001 0.002" margin="0.002"/>
  </contact>
  <tendon>
    <fixed name="t" range="0.3 0.5" frictionloss="0.4" stiffness="5"><joint joint="a" coef="0.5"/>
      <joint joint="b" coef="0.8"/></fixed>
    <fixed name="u"><joint joint="d" coef="2"/></fixed>
  </tendon>
  <equality>
    <weld site1="eye" site2="hook" torquescale="0.5"/>
    <weld body1="rider" body2="hung" anchor="0.1 0 0.2" solref="0.05 1"/>
    <connect site1="pin" site2="ring"/>
    <connect body1="bob" anchor="0 0.1 0" active="false"/>
    <tendon tendon1="u" tendon2="t" polycoef="0.01 0.5 1 0 0"/>
    <joint joint1="d" joint2="b" polycoef="0 1 0 2 0" solref="0.1 1"/>
  </equality>
  <actuator>
    <position joint="a" kp="30" kv="1" gear="2" ctrlrange="-0.3 0.3"/>
    <general tendon="t" gaintype="affine" gainprm="2 3 0.5" biastype="affine" biasprm="1 -4 -0.2" forcerange="-2 9"/>
    <motor joint="c" gear="0.1 0.2 0.3" group="2"/>
    <velocity joint="ball" gear="1 0 2 0 0.1 0.2" kv="3"/>
    <velocity site="pin" gear="0 1 0 0 0 0" kv="20"/>
    <velocity tendon="u" kv="10"/>
    <motor site="jet" gear="1 2 3 0.1 0.2 0.3"/>
  </actuator>
</mujoco>"""
FLAGS = [
    "constraint",
    "equality",
    "frictionloss",
    "limit",
    "contact",
    "clampctrl",
    "filterparent",
    "actuation",
    "refsafe",
]


def converged(text):
    m = mujoco.MjModel.from_xml_string(text)
    m.opt.tolerance, m.opt.iterations, m.opt.ls_iterations = 0, 200, 100
    return m


def near_neutral(m, seed):
    rng, d = np.random.default_rng(seed), mujoco.MjData(m)
    mujoco.mj_integratePos(m, d.qpos, rng.normal(0, 0.004, m.nv), 1)
    d.qvel[:], d.ctrl[:] = rng.normal(0, 0.2, m.nv), rng.normal(0, 1, m.nu)
    return d


def check_steps(m, model, positions=slice(None), velocities=slice(None)):
    for seed in range(3):
        d = near_neutral(m, seed)
        got = model.simulate_step(d.qpos[positions], d.qvel[velocities], d.ctrl, executor="reference")
        mujoco.mj_step(m, d)
        assert_allclose(got.a, d.qacc[velocities], rtol=1e-5, atol=1e-5)
        assert_allclose(got.v_next, d.qvel[velocities], atol=1e-6)


@pytest.mark.parametrize(
    "option",
    ["", '<option actuatorgroupdisable="2"/>', *(f'<option><flag {flag}="disable"/></option>' for flag in FLAGS)],
)
def test_a_step_is_that_of_mujoco(option):
    text = WORKSHOP.replace("<default>", option + "<default>")
    model = dynjit.from_string(text)
    assert model.warnings == []
    check_steps(converged(text), model)


def test_a_simulation_ignores_smoothed_friction_and_follows_the_other_options():
    m = converged(WORKSHOP)
    m.opt.timestep = 0.001
    order = [m.joint(j).name or f"joint#{j}" for j in reversed(range(m.njnt))]
    model = dynjit.from_string(WORKSHOP, friction=True, timestep=0.001, joint_order=order)
    positions = np.concatenate(np.split(np.arange(m.nq), m.jnt_qposadr[1:])[::-1])
    velocities = np.concatenate(np.split(np.arange(m.nv), m.jnt_dofadr[1:])[::-1])
    check_steps(m, model, positions, velocities)


def test_a_locked_joint_still_counts_in_tendons_and_equalities():
    m = converged(WORKSHOP)
    b = m.joint("b")
    m.dof_armature[b.dofadr] = 1e9  # All but locked, with the constants of the file.
    model, d = dynjit.from_string(WORKSHOP, locked_joints={"b": 0.25}), near_neutral(m, 0)
    d.qpos[b.qposadr], d.qvel[b.dofadr] = 0.25, 0
    got = model.simulate_step(np.delete(d.qpos, b.qposadr), np.delete(d.qvel, b.dofadr), d.ctrl, executor="reference")
    mujoco.mj_forward(m, d)
    assert_allclose(got.a, np.delete(d.qacc, b.dofadr), rtol=1e-4, atol=1e-4)


def arm(outside="", world="", body="", joint="", geom=""):
    return f"""<mujoco>{outside}<worldbody><site name="w" pos="1 0 0"/><geom type="plane" size="1 1 1"/>{world}
        <body name="b" {body}><joint name="j" range="-9 9" {joint}/><geom name="g" size="0.1" {geom}/><site name="s"/>
        </body>
        <body pos="1 1 1"><joint name="ball" type="ball"/><geom size="0.1"/></body></worldbody></mujoco>"""


def actuator(text):
    return arm(f"<actuator>{text}</actuator>")


def fixed(attributes, rest=""):
    return arm(f'<tendon><fixed name="t" {attributes}><joint joint="j" coef="1"/></fixed></tendon>{rest}')


def spatial(attributes, rest=""):
    return arm(f'<tendon><spatial name="t" {attributes}><site site="w"/><site site="s"/></spatial></tendon>{rest}')


MESH = """<asset><mesh name="m" vertex="0 0 0 1 0 0 0 1 0 0 0 1"/>
    <hfield name="h" nrow="2" ncol="2" size="1 1 1 1"/></asset>"""
PID = '<extension><plugin plugin="mujoco.pid"/></extension><actuator><plugin joint="j" plugin="mujoco.pid"/></actuator>'
ON_TENDON = '<actuator><motor tendon="t"/></actuator>'
CHANGE_ALL_DYNAMICS = {
    "fluid": arm('<option viscosity="0.1"/>'),
    "flex": arm(
        world='<flexcomp name="f" type="grid" count="2 2 1" dim="2" spacing="1 1 1"><edge equality="true"/></flexcomp>'
    ),
    "gravcomp.*body 'b'": arm(body='gravcomp="1"'),
    "polynomial stiffness.*joint 'j'": arm(joint='stiffness="1 2"'),
    "polynomial stiffness.*tendon 't'": fixed('stiffness="1 0 2"'),
    "polynomial damping.*joint 'j'": arm(joint='damping="1 2"'),
    "polynomial damping.*tendon 't'": fixed('damping="1 2"'),
    "polynomial damping.*actuator": actuator('<motor joint="j" damping="0 1"/>'),
    "springyield": arm(joint='stiffness="1" springyield="1"'),
    "yields.*tendon 't'": fixed('stiffness="1" springyield="1"'),
    "armature.*tendon 't'": fixed("", '<actuator><motor tendon="t" armature="1"/></actuator>'),
    "tendon armature": fixed('armature="1"'),
    "spatial tendon's stiffness": spatial('stiffness="1"'),
}
CHANGE_SIMULATION = {
    "plane-mesh.*'g'": arm(MESH, geom='type="mesh" mesh="m"'),
    "height field": arm(MESH, world='<geom type="hfield" hfield="h"/>'),
    "sphere-ellipsoid": arm(world='<geom type="ellipsoid" size="1 2 3"/>'),
    "muscle.*actuator 'x'": actuator('<muscle name="x" joint="j" lengthrange="0 1"/>'),
    "actuator dynamics": actuator('<position joint="j" timeconst="0.1"/>'),
    "delay": actuator('<motor joint="j" delay="0.01" nsample="5"/>'),
    "not affine": actuator('<general joint="j" gaintype="user"/>'),
    "orientation": actuator('<orientation joint="ball" kp="1"/>'),
    "servo on a ball": actuator('<position joint="ball"/>'),
    "jointinparent": actuator('<motor jointinparent="ball"/>'),
    "refsite": actuator('<motor site="s" refsite="w"/>'),
    "slider-crank": actuator('<motor cranksite="s" slidersite="w" cranklength="2"/>'),
    "adhesion actuator": actuator('<adhesion body="b" ctrlrange="0 1"/>'),
    "plugin": arm(PID),
    "spatial tendon.*'t'": spatial('range="0 1"'),
    "spatial tendon that exerts": spatial("", ON_TENDON),
    "actuatorfrcrange": fixed('actuatorfrcrange="-1 1" actuatorfrclimited="true"', ON_TENDON),
    "adhesion.*geom 'g'": arm(geom='adhesion="1"'),
    "adhesion is": arm('<contact><pair geom1="g" geom2="p" adhesion="1"/></contact>', '<geom name="p" size="1"/>'),
    "surfacevel": arm(geom='surfacevel="1 0 0 0 0 0"'),
    "mocap.*'hand'": arm(world='<body name="hand" mocap="true"><geom size="1"/></body>'),
    "integrator implicit": arm('<option integrator="implicit"/>'),
    "integrator discrete": arm('<option integrator="discrete"/>'),
    "noslip": arm('<option noslip_iterations="2"/>'),
    "fricmix": arm('<option fricmix="min"/>'),
    "solmix": arm('<option solmix="series"/>'),
    "limit of 4096 pairs": arm(world='<replicate count="2049"><geom size="1"/></replicate>'),
    **{
        f"flag {flag}": arm(f'<option><flag {flag}="enable"/></option>')
        for flag in ("override", "sleep", "diagexact", "speculative")
    },
}


@pytest.mark.parametrize("words", CHANGE_ALL_DYNAMICS | CHANGE_SIMULATION)
def test_what_is_not_modelled_loads_and_is_named(words):
    text = (CHANGE_ALL_DYNAMICS | CHANGE_SIMULATION)[words]
    model = dynjit.from_string(text)
    assert model.nu == mujoco.MjModel.from_xml_string(text).nu
    assert any("differ from MuJoCo's" in warning for warning in model.warnings) == (words in CHANGE_ALL_DYNAMICS)
    with pytest.raises(ValueError, match=f"(?s)cannot be simulated.*{words}"):
        model.simulate_step(model.neutral(), np.zeros(model.nv), np.zeros(model.nu))


def test_unsupported_pairs_can_be_skipped():
    model = dynjit.from_string(CHANGE_SIMULATION["plane-mesh.*'g'"], skip_unsupported_pairs=True)
    assert [("plane-mesh" in warning, "pass through" in warning) for warning in model.warnings] == [
        (True, True),
        (False, True),
    ]
    check_steps(converged(arm(MESH, geom='type="mesh" mesh="m" contype="0" conaffinity="0"')), model)

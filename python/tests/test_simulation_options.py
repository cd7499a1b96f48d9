"""A URDF's simulation, with each option and run-time parameter, against a MuJoCo model that is built to match."""

import mujoco
import numpy as np
import pytest
from conftest import ROBOTS

import dynjit

# A hopper with a free base, a hinge and a slide, and a foot fixed below that. It is written twice, so that MuJoCo's
# reading of URDF has no part in the comparison.
URDF = """<robot name="hopper">
  <link name="trunk">
    <inertial><origin xyz="0.02 0.01 0"/><mass value="3"/><inertia ixx="0.02" iyy="0.03" izz="0.04"/></inertial>
    <collision><origin rpy="0 0 0.3"/><geometry><box size="0.3 0.2 0.1"/></geometry></collision>
  </link>
  <joint name="hip" type="revolute">
    <parent link="trunk"/><child link="thigh"/><origin xyz="0.1 0 -0.05"/><axis xyz="0 1 0"/>
    <limit lower="-0.5" upper="2.5" effort="4"/><dynamics damping="0.2" friction="0.3"/>
  </joint>
  <link name="thigh">
    <inertial><origin xyz="0 0 -0.1"/><mass value="1"/><inertia ixx="0.005" iyy="0.006" izz="0.002"/></inertial>
    <collision><origin xyz="0 0 -0.1"/><geometry><capsule radius="0.03" length="0.2"/></geometry></collision>
  </link>
  <joint name="knee" type="prismatic">
    <parent link="thigh"/><child link="shin"/><origin xyz="0 0 -0.15"/><axis xyz="0 0 -1"/>
    <limit lower="0" upper="0.05" effort="9"/><dynamics damping="3" friction="1"/>
  </joint>
  <link name="shin">
    <inertial><mass value="0.3"/><inertia ixx="0.001" iyy="0.001" izz="0.001"/></inertial>
    <collision><geometry><cylinder radius="0.04" length="0.06"/></geometry></collision>
  </link>
  <joint name="ankle" type="fixed"><parent link="shin"/><child link="foot"/><origin xyz="0 0 -0.08"/></joint>
  <link name="foot">
    <inertial><mass value="0.1"/><inertia ixx="0" iyy="0" izz="0"/></inertial>
    <collision><geometry><sphere radius="0.05"/></geometry></collision>
  </link>
</robot>"""

MJCF = """<mujoco>
  <compiler angle="radian"/>
  <option integrator="implicitfast" timestep="{timestep}" iterations="200" tolerance="0" ls_tolerance="1e-6"/>
  <default><geom contype="1" conaffinity="0"/></default>
  <worldbody>
    <geom type="plane" size="0 0 1" conaffinity="{ground:d}" contype="0"/>
    <body name="trunk">
      <freejoint/>
      <inertial pos="0.02 0.01 0" mass="3" diaginertia="0.02 0.03 0.04"/>
      <geom type="box" size="0.15 0.1 0.05" euler="0 0 0.3" conaffinity="{self_collision:d}"/>
      <body name="thigh" pos="0.1 0 -0.05">
        <joint name="hip" axis="0 1 0" range="-0.5 2.5" damping="0.2" frictionloss="0.3"/>
        <inertial pos="0 0 -0.1" mass="1" diaginertia="0.005 0.006 0.002"/>
        <geom type="capsule" size="0.03 0.1" pos="0 0 -0.1"/>
        <body name="shin" pos="0 0 -0.15">
          <joint name="knee" type="slide" axis="0 0 -1" range="0 0.05" damping="3" frictionloss="1"/>
          <inertial pos="0 0 -0.02" mass="0.4" diaginertia="0.00148 0.00148 0.001"/>
          <geom type="cylinder" size="0.04 0.03"/>
          <geom type="sphere" size="0.05" pos="0 0 -0.08"/>
        </body>
      </body>
    </body>
  </worldbody>
  <contact><exclude body1="trunk" body2="thigh"/></contact>
  <actuator>
    <general joint="hip" forcerange="-4 4" {gains}/>
    <general joint="knee" forcerange="-9 9" {gains}/>
  </actuator>
</mujoco>"""
SERVO = (30, 0.8)


def twins(**options):
    """The hopper in dynjit and in MuJoCo."""
    model = dynjit.from_string(URDF, **{"floating_base": True, "convention": "mujoco", **options})
    kp, kd = options.get("servo", (1, 0))
    gains = f'gainprm="{kp}" biastype="affine" biasprm="0 {-kp} {-kd}"' if "servo" in options else ""
    defaults = {"timestep": 0.002, "ground": False, "self_collision": False}
    m = mujoco.MjModel.from_xml_string(MJCF.format(**defaults | options, gains=gains))
    if m.geom_conaffinity[1]:
        m.geom_contype[3], m.geom_conaffinity[0] = 2, 3 * m.geom_conaffinity[0]  # No cylinder-box pair is modelled.
    return model, m


def states(reach, count=48):
    """Near the ground, some past the joints' limits, with controls up to `reach`."""
    rng = np.random.default_rng(0)
    turns = rng.normal(size=(count, 4))
    q = np.hstack(
        [
            rng.uniform([-1, -1, 0.05], [1, 1, 0.3], (count, 3)),
            turns / np.linalg.norm(turns, axis=1, keepdims=True),
            rng.uniform([-0.8, -0.01], [2.8, 0.06], (count, 2)),
        ]
    )
    return q, rng.normal(0, 0.3, (count, 8)), rng.uniform(-reach, reach, (count, 2))


def mujoco_steps(m, q, v, ctrl, prepare=lambda d: None):
    """The next states, and the kinds of constraint that pushed in any of them."""
    d, rows, kinds = mujoco.MjData(m), [], set()
    for state in zip(q, v, ctrl, strict=True):
        mujoco.mj_resetData(m, d)
        d.qpos, d.qvel, d.ctrl = state
        prepare(d)
        mujoco.mj_step(m, d)
        rows.append(np.concatenate([d.qpos, d.qvel]))
        kinds |= {mujoco.mjtConstraint(kind).name.removeprefix("mjCNSTR_") for kind in d.efc_type[d.efc_force != 0]}
    return np.array(rows), kinds


def steps(model, *state, **more):
    result = model.simulate_step(*state, **more)
    return np.hstack([result.q_next, result.v_next])


def assert_same(got, wanted):
    np.testing.assert_allclose(got, wanted, rtol=0, atol=1e-7)


@pytest.fixture(scope="module")
def hopper():
    return twins(ground=True, servo=SERVO, damping=True)[0]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"ground": True, "timestep": 0.004},
        {"ground": True, "servo": SERVO, "damping": True, "friction": True},
        {"self_collision": True, "skip_unsupported_pairs": True},
    ],
    ids=lambda options: "-".join(options) or "motors",
)
def test_an_option_gives_mujocos_step(options):
    model, m = twins(**options)
    state = states(reach=1 if "servo" in options else 15)
    wanted, kinds = mujoco_steps(m, *state)
    has_contact = "ground" in options or "self_collision" in options
    assert kinds == {"FRICTION_DOF", "LIMIT_JOINT", *["CONTACT_PYRAMIDAL"] * has_contact}
    assert (model.nu, model.actuators, model.timestep) == (2, ["hip", "knee"], m.opt.timestep)
    assert_same(steps(model, *state), wanted)


def test_a_push_is_mujocos_applied_force(hopper):
    m, state = twins(ground=True, servo=SERVO)[1], states(reach=1)
    wrench = np.array([3.0, -2, 5, 0.2, 0.1, -0.3])

    def push(d):
        mujoco.mj_forward(m, d)
        thigh = d.body("thigh")
        thigh.xfrc_applied = [*wrench[:3], *(wrench[3:] + np.cross(thigh.xpos - thigh.xipos, wrench[:3]))]

    assert_same(steps(hopper, *state, f_ext=wrench[None], frames=["thigh"]), mujoco_steps(m, *state, push)[0])


def test_each_run_time_parameter_is_mujocos_field(hopper):
    state, rng = states(reach=1), np.random.default_rng(1)
    names = ["inertia", "armature", "damping", "gravity"]
    names += ["geom_friction", "friction_loss", "actuator_gain", "actuator_bias"]
    own = {name: hopper.parameter(name) for name in names}
    assert hopper.geoms == ["ground", "trunk", "thigh", "shin", "foot"]
    unchanged = mujoco_steps(twins(ground=True, servo=SERVO)[1], *state)[0]
    assert_same(steps(hopper, *state, **own), unchanged)

    for name in names:
        m = twins(ground=True, servo=SERVO)[1]
        field = {
            "armature": m.dof_armature,
            "damping": m.dof_damping,
            "gravity": m.opt.gravity,
            "geom_friction": m.geom_friction,
            "friction_loss": m.dof_frictionloss,
            "actuator_gain": m.actuator_gainprm[:, 0],
            "actuator_bias": m.actuator_biasprm[:, :3],
        }.get(name)
        if field is None:
            scales = np.array([1.3, 0.7, 2])
            value = own[name] * scales[:, None]
            m.body_mass[1:] *= scales
            m.body_inertia[1:] *= scales[:, None]
        else:
            np.testing.assert_array_equal(own[name], field, name)
            value = field[:] = field * rng.uniform(0.3, 0.9, field.shape) + rng.uniform(0, 0.05, field.shape)
        wanted = mujoco_steps(m, *state)[0]
        assert np.abs(wanted - unchanged).max() > 1e-4, name
        np.testing.assert_allclose(steps(hopper, *state, **own | {name: value}), wanted, 0, 1e-7, err_msg=name)


def test_parameters_that_would_mislead_are_refused(hopper):
    with pytest.raises(ValueError, match="Use friction_loss"):
        hopper.kernel("simulate_step", parameters=["friction"])
    with pytest.raises(ValueError, match="with the option damping"):
        twins()[0].kernel("simulate_step", parameters=["damping"])


def test_a_mesh_that_could_touch_is_refused_by_name():
    urdf = URDF.replace('<sphere radius="0.05"/>', '<mesh filename="foot.stl"/>')
    with pytest.raises(Exception, match=r"plane-mesh .* 'foot'.*skip_unsupported_pairs"):
        dynjit.from_string(urdf, floating_base=True, ground=True).kernel("simulate_step")


@pytest.mark.parametrize("convention", ["pinocchio", "mujoco"])
def test_the_quadruped_lands_and_stands(convention):
    model = dynjit.load(
        ROBOTS / "quadruped.urdf", floating_base=True, ground=True, servo=(60, 1.5), convention=convention
    )
    q, crouch = model.neutral(dtype="float32"), np.tile(np.float32([0, 0.7, -1.4]), 4)
    q[2], q[7:] = 0.4, crouch
    q_path, v_path = model.simulate(q, np.zeros(model.nv, "float32"), np.tile(crouch, (1500, 1)))
    assert 0.3 < q_path[-1, 2] < 0.36
    assert np.abs(v_path[-1]).max() < 0.02


def test_both_conventions_give_one_acceleration(hopper):
    q, v, ctrl = states(reach=1)
    other = twins(ground=True, servo=SERVO, convention="pinocchio")[0]
    rotation = hopper.frame_pose(q, frames=["trunk"]).rotation[:, 0]
    local_v = np.hstack([np.einsum("bij,bi->bj", rotation, v[:, :3]), v[:, 3:]])
    got = other.simulate_step(q[:, [0, 1, 2, 4, 5, 6, 3, 7, 8]], local_v, ctrl).a
    np.testing.assert_allclose(got[:, 3:], hopper.simulate_step(q, v, ctrl).a[:, 3:], rtol=1e-7, atol=1e-6)

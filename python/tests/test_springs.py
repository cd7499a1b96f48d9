"""Springs and tendon damping, against MuJoCo. tests/algorithms/springs_test.cpp checks their derivatives."""

import mujoco
import numpy as np

import dynjit

MJCF = """<mujoco>
  <option><flag energy="enable" contact="disable"/></option>
  <default><geom size="0.1" pos="0.1 0.2 0"/></default>
  <worldbody>
    <body pos="1 0 2" euler="20 30 40">
      <joint type="free" stiffness="3"/><geom/>
      <body pos="0 0.3 0"><joint type="ball" stiffness="2" damping="0.1"/><geom/></body>
      <body pos="0.3 0 0"><joint name="hinge" ref="30" springref="-20" stiffness="5"/><geom/></body>
    </body>
    <body>
      <joint name="slide" type="slide" axis="1 0 1" ref="0.2" springref="0.5" stiffness="7"/>
      <joint name="turn" axis="0 1 0" pos="0 0 0.1" ref="-50"/><geom/>
    </body>
  </worldbody>
  <tendon>
    <fixed stiffness="4" springlength="-0.3 0.6" damping="0.7">
      <joint joint="hinge" coef="0.5"/><joint joint="slide" coef="-1.5"/>
    </fixed>
    <fixed stiffness="6"><joint joint="turn" coef="2"/><joint joint="hinge" coef="1"/></fixed>
  </tendon>
</mujoco>"""


def test_springs_give_mujocos_forces_acceleration_and_energy():
    m = mujoco.MjModel.from_xml_string(MJCF)
    d, model, rng = mujoco.MjData(m), dynjit.from_mujoco(m), np.random.default_rng(0)
    sides = set()
    for _ in range(30):
        d.qpos, d.qvel = rng.normal(size=m.nq), rng.normal(size=m.nv)
        mujoco.mj_normalizeQuat(m, d.qpos)
        mujoco.mj_forward(m, d)
        sides.add(np.searchsorted(m.tendon_lengthspring[0], d.ten_length[0]))
        np.testing.assert_allclose(model.bias_torque(d.qpos, d.qvel), d.qfrc_bias - d.qfrc_passive, atol=1e-9)
        np.testing.assert_allclose(model.forward_dynamics(d.qpos, d.qvel, np.zeros(m.nv)), d.qacc, atol=1e-8)
        np.testing.assert_allclose(model.energy(d.qpos, d.qvel), d.energy[::-1], atol=1e-9)
    assert len(sides) == 3

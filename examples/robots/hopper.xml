<mujoco model="hopper">
  <!-- A planar body on one sprung leg. The hip swings the leg, and a motor beside the spring pushes off. -->
  <option timestep="0.002" integrator="implicitfast"/>
  <worldbody>
    <geom name="floor" type="plane" size="10 1 0.1"/>
    <body name="torso" pos="0 0 0.6">
      <joint name="x" type="slide" axis="1 0 0"/>
      <joint name="z" type="slide" axis="0 0 1" ref="0.6"/>
      <joint name="pitch" axis="0 1 0"/>
      <geom name="torso" type="capsule" fromto="-0.25 0 0 0.25 0 0" size="0.06" mass="6"/>
      <body name="thigh">
        <joint name="hip" axis="0 1 0" range="-45 45" damping="0.2" armature="0.01"/>
        <geom name="thigh" type="capsule" fromto="0 0 0 0 0 -0.3" size="0.025" mass="0.6"/>
        <body name="shin" pos="0 0 -0.3">
          <joint name="leg" type="slide" axis="0 0 1" range="0 0.2" stiffness="1500" damping="8"/>
          <geom name="shin" type="capsule" fromto="0 0 0 0 0 -0.27" size="0.03" mass="0.4"/>
          <site name="foot" pos="0 0 -0.3"/>
        </body>
      </body>
    </body>
  </worldbody>
  <actuator>
    <position name="hip" joint="hip" kp="80" kv="4" ctrlrange="-0.7 0.7" forcerange="-40 40"/>
    <motor name="thrust" joint="leg" gear="-200" ctrlrange="-1 1"/>
  </actuator>
  <keyframe>
    <key name="drop" qpos="0 0.9 0 0.1 0" qvel="0.5 0 0 0 0" ctrl="0.1 0"/>
  </keyframe>
</mujoco>

<?xml version="1.0"?>
<!-- A made-up humanoid of 43 kg and 23 joints. x is forward and z up. Load it with a floating base. -->
<robot name="humanoid">
  <link name="pelvis">
    <inertial>
      <origin xyz="-0.005 0 -0.03"/>
      <mass value="5.2"/>
      <inertia ixx="0.03471" ixy="0" ixz="0.000585" iyy="0.0195" iyz="0" izz="0.03471"/>
    </inertial>
    <collision>
      <origin xyz="0 0 -0.03"/>
      <geometry><sphere radius="0.1"/></geometry>
    </collision>
  </link>

  <joint name="waist_yaw" type="revolute">
    <parent link="pelvis"/>
    <child link="torso"/>
    <origin xyz="0 0 0.08"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.4" upper="2.4" effort="90" velocity="20"/>
    <dynamics damping="0.1" friction="0.2"/>
  </joint>
  <link name="torso">
    <inertial>
      <origin xyz="0.005 0 0.19"/>
      <mass value="10.5"/>
      <inertia ixx="0.1772" ixy="0" ixz="0.003448" iyy="0.1358" iyz="0" izz="0.08619"/>
    </inertial>
    <collision>
      <origin xyz="0 0 0.2"/>
      <geometry><box size="0.16 0.22 0.3"/></geometry>
    </collision>
  </link>
  <joint name="neck" type="fixed">
    <parent link="torso"/>
    <child link="head"/>
    <origin xyz="0.01 0 0.42"/>
  </joint>
  <link name="head">
    <inertial>
      <origin xyz="0.01 0 0.07"/>
      <mass value="1.4"/>
      <inertia ixx="0.005343" ixy="0" ixz="0" iyy="0.005997" iyz="0" izz="0.004597"/>
    </inertial>
    <collision>
      <origin xyz="0.01 0 0.07"/>
      <geometry><sphere radius="0.09"/></geometry>
    </collision>
  </link>

  <joint name="left_hip_pitch" type="revolute">
    <parent link="pelvis"/>
    <child link="left_hip"/>
    <origin xyz="0 0.07 -0.1"/>
    <axis xyz="0 1 0"/>
    <limit lower="-2.4" upper="2.4" effort="90" velocity="20"/>
    <dynamics damping="0.1" friction="0.2"/>
  </joint>
  <link name="left_hip">
    <inertial>
      <origin xyz="0.003 0.04 -0.02"/>
      <mass value="1.4"/>
      <inertia ixx="0.002357" ixy="4.223e-05" ixz="-0.0001267" iyy="0.002578" iyz="8.447e-05" izz="0.002112"/>
    </inertial>
  </link>
  <joint name="left_hip_roll" type="revolute">
    <parent link="left_hip"/>
    <child link="left_upper_thigh"/>
    <origin xyz="0 0.045 -0.035" rpy="0 -0.15 0"/>
    <axis xyz="1 0 0"/>
    <limit lower="-0.5" upper="2.4" effort="90" velocity="20"/>
    <dynamics damping="0.1" friction="0.2"/>
  </joint>
  <link name="left_upper_thigh">
    <inertial>
      <origin xyz="0.02 0 -0.07"/>
      <mass value="1.6"/>
      <inertia ixx="0.003693" ixy="4.827e-05" ixz="-0.0001448" iyy="0.003947" iyz="9.653e-05" izz="0.002413"/>
    </inertial>
  </link>
  <joint name="left_hip_yaw" type="revolute">
    <parent link="left_upper_thigh"/>
    <child link="left_thigh"/>
    <origin xyz="0.02 0 -0.13"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.5" upper="2.5" effort="90" velocity="20"/>
    <dynamics damping="0.1" friction="0.2"/>
  </joint>
  <link name="left_thigh">
    <inertial>
      <origin xyz="-0.03 -0.005 -0.12"/>
      <mass value="2.1"/>
      <inertia ixx="0.009887" ixy="7.07e-05" ixz="-0.0002121" iyy="0.01059" iyz="0.0001414" izz="0.003535"/>
    </inertial>
  </link>
  <joint name="left_knee" type="revolute">
    <parent link="left_thigh"/>
    <child link="left_shin"/>
    <origin xyz="-0.06 0 -0.21" rpy="0 0.15 0"/>
    <axis xyz="0 1 0"/>
    <limit lower="-0.1" upper="2.7" effort="140" velocity="20"/>
    <dynamics damping="0.1" friction="0.2"/>
  </joint>
  <link name="left_shin">
    <inertial>
      <origin xyz="0.005 0.003 -0.14"/>
      <mass value="2.2"/>
      <inertia ixx="0.01995" ixy="4.693e-05" ixz="-0.0001408" iyy="0.01995" iyz="9.387e-05" izz="0.002347"/>
    </inertial>
    <collision>
      <geometry><sphere radius="0.055"/></geometry>
    </collision>
  </link>
  <joint name="left_ankle_pitch" type="revolute">
    <parent link="left_shin"/>
    <child link="left_ankle"/>
    <origin xyz="0 0 -0.34"/>
    <axis xyz="0 1 0"/>
    <limit lower="-0.9" upper="0.6" effort="50" velocity="20"/>
    <dynamics damping="0.1" friction="0.2"/>
  </joint>
  <link name="left_ankle">
    <inertial>
      <origin xyz="-0.004 0 -0.008"/>
      <mass value="0.3"/>
      <inertia ixx="0.000125" ixy="2.5e-06" ixz="-7.5e-06" iyy="0.000125" iyz="5e-06" izz="0.000125"/>
    </inertial>
  </link>
  <joint name="left_ankle_roll" type="revolute">
    <parent link="left_ankle"/>
    <child link="left_foot"/>
    <origin xyz="0 0 -0.02"/>
    <axis xyz="1 0 0"/>
    <limit lower="-0.3" upper="0.3" effort="50" velocity="20"/>
    <dynamics damping="0.1" friction="0.2"/>
  </joint>
  <link name="left_foot">
    <inertial>
      <origin xyz="0.03 0 -0.02"/>
      <mass value="0.8"/>
      <inertia ixx="0.0007067" ixy="1.413e-05" ixz="-4.24e-05" iyy="0.003107" iyz="2.827e-05" izz="0.00348"/>
    </inertial>
    <collision>
      <origin xyz="0.035 0 -0.03"/>
      <geometry><box size="0.2 0.09 0.03"/></geometry>
    </collision>
  </link>
  <joint name="left_sole_mount" type="fixed">
    <parent link="left_foot"/>
    <child link="left_sole"/>
    <origin xyz="0.035 0 -0.045"/>
  </joint>
  <link name="left_sole"/>

  <joint name="left_shoulder_pitch" type="revolute">
    <parent link="torso"/>
    <child link="left_shoulder"/>
    <origin xyz="0 0.13 0.31" rpy="0.2 0 0"/>
    <axis xyz="0 1 0"/>
    <limit lower="-3" upper="2.6" effort="30" velocity="20"/>
    <dynamics damping="0.1" friction="0.2"/>
  </joint>
  <link name="left_shoulder">
    <inertial>
      <origin xyz="0 0.035 -0.01"/>
      <mass value="0.8"/>
      <inertia ixx="0.0008533" ixy="1.707e-05" ixz="-5.12e-05" iyy="0.0008533" iyz="3.413e-05" izz="0.0008533"/>
    </inertial>
  </link>
  <joint name="left_shoulder_roll" type="revolute">
    <parent link="left_shoulder"/>
    <child link="left_deltoid"/>
    <origin xyz="0 0.05 -0.015" rpy="-0.2 0 0"/>
    <axis xyz="1 0 0"/>
    <limit lower="-0.3" upper="2.3" effort="30" velocity="20"/>
    <dynamics damping="0.1" friction="0.2"/>
  </joint>
  <link name="left_deltoid">
    <inertial>
      <origin xyz="0 0.006 -0.06"/>
      <mass value="0.7"/>
      <inertia ixx="0.001126" ixy="1.143e-05" ixz="-3.43e-05" iyy="0.001126" iyz="2.287e-05" izz="0.0005717"/>
    </inertial>
  </link>
  <joint name="left_shoulder_yaw" type="revolute">
    <parent link="left_deltoid"/>
    <child link="left_upper_arm"/>
    <origin xyz="0 0.005 -0.11"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.5" upper="2.5" effort="30" velocity="20"/>
    <dynamics damping="0.1" friction="0.2"/>
  </joint>
  <link name="left_upper_arm">
    <inertial>
      <origin xyz="0.008 -0.003 -0.07"/>
      <mass value="0.85"/>
      <inertia ixx="0.001941" ixy="1.388e-05" ixz="-4.165e-05" iyy="0.001941" iyz="2.777e-05" izz="0.0006942"/>
    </inertial>
  </link>
  <joint name="left_elbow" type="revolute">
    <parent link="left_upper_arm"/>
    <child link="left_forearm"/>
    <origin xyz="0.015 0 -0.12"/>
    <axis xyz="0 1 0"/>
    <limit lower="-2.4" upper="0.1" effort="30" velocity="20"/>
    <dynamics damping="0.1" friction="0.2"/>
  </joint>
  <link name="left_forearm">
    <inertial>
      <origin xyz="0 0.004 -0.06"/>
      <mass value="0.65"/>
      <inertia ixx="0.001257" ixy="7.8e-06" ixz="-2.34e-05" iyy="0.001257" iyz="1.56e-05" izz="0.00039"/>
    </inertial>
    <collision>
      <geometry><sphere radius="0.04"/></geometry>
    </collision>
  </link>
  <joint name="left_wrist_yaw" type="revolute">
    <parent link="left_forearm"/>
    <child link="left_hand"/>
    <origin xyz="0 0 -0.13"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2" upper="2" effort="15" velocity="20"/>
    <dynamics damping="0.1" friction="0.2"/>
  </joint>
  <link name="left_hand">
    <inertial>
      <origin xyz="0.004 0 -0.08"/>
      <mass value="0.6"/>
      <inertia ixx="0.001625" ixy="1.17e-05" ixz="-3.51e-05" iyy="0.00185" iyz="2.34e-05" izz="0.000585"/>
    </inertial>
    <collision>
      <origin xyz="0 0 -0.08"/>
      <geometry><sphere radius="0.045"/></geometry>
    </collision>
  </link>
  <joint name="left_palm_mount" type="fixed">
    <parent link="left_hand"/>
    <child link="left_palm"/>
    <origin xyz="0 0 -0.13"/>
  </joint>
  <link name="left_palm"/>

  <joint name="right_hip_pitch" type="revolute">
    <parent link="pelvis"/>
    <child link="right_hip"/>
    <origin xyz="0 -0.07 -0.1"/>
    <axis xyz="0 1 0"/>
    <limit lower="-2.4" upper="2.4" effort="90" velocity="20"/>
    <dynamics damping="0.1" friction="0.2"/>
  </joint>
  <link name="right_hip">
    <inertial>
      <origin xyz="0.003 -0.04 -0.02"/>
      <mass value="1.4"/>
      <inertia ixx="0.002357" ixy="-4.223e-05" ixz="-0.0001267" iyy="0.002578" iyz="-8.447e-05" izz="0.002112"/>
    </inertial>
  </link>
  <joint name="right_hip_roll" type="revolute">
    <parent link="right_hip"/>
    <child link="right_upper_thigh"/>
    <origin xyz="0 -0.045 -0.035" rpy="0 -0.15 0"/>
    <axis xyz="1 0 0"/>
    <limit lower="-2.4" upper="0.5" effort="90" velocity="20"/>
    <dynamics damping="0.1" friction="0.2"/>
  </joint>
  <link name="right_upper_thigh">
    <inertial>
      <origin xyz="0.02 0 -0.07"/>
      <mass value="1.6"/>
      <inertia ixx="0.003693" ixy="-4.827e-05" ixz="-0.0001448" iyy="0.003947" iyz="-9.653e-05" izz="0.002413"/>
    </inertial>
  </link>
  <joint name="right_hip_yaw" type="revolute">
    <parent link="right_upper_thigh"/>
    <child link="right_thigh"/>
    <origin xyz="0.02 0 -0.13"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.5" upper="2.5" effort="90" velocity="20"/>
    <dynamics damping="0.1" friction="0.2"/>
  </joint>
  <link name="right_thigh">
    <inertial>
      <origin xyz="-0.03 0.005 -0.12"/>
      <mass value="2.1"/>
      <inertia ixx="0.009887" ixy="-7.07e-05" ixz="-0.0002121" iyy="0.01059" iyz="-0.0001414" izz="0.003535"/>
    </inertial>
  </link>
  <joint name="right_knee" type="revolute">
    <parent link="right_thigh"/>
    <child link="right_shin"/>
    <origin xyz="-0.06 0 -0.21" rpy="0 0.15 0"/>
    <axis xyz="0 1 0"/>
    <limit lower="-0.1" upper="2.7" effort="140" velocity="20"/>
    <dynamics damping="0.1" friction="0.2"/>
  </joint>
  <link name="right_shin">
    <inertial>
      <origin xyz="0.005 -0.003 -0.14"/>
      <mass value="2.2"/>
      <inertia ixx="0.01995" ixy="-4.693e-05" ixz="-0.0001408" iyy="0.01995" iyz="-9.387e-05" izz="0.002347"/>
    </inertial>
    <collision>
      <geometry><sphere radius="0.055"/></geometry>
    </collision>
  </link>
  <joint name="right_ankle_pitch" type="revolute">
    <parent link="right_shin"/>
    <child link="right_ankle"/>
    <origin xyz="0 0 -0.34"/>
    <axis xyz="0 1 0"/>
    <limit lower="-0.9" upper="0.6" effort="50" velocity="20"/>
    <dynamics damping="0.1" friction="0.2"/>
  </joint>
  <link name="right_ankle">
    <inertial>
      <origin xyz="-0.004 0 -0.008"/>
      <mass value="0.3"/>
      <inertia ixx="0.000125" ixy="-2.5e-06" ixz="-7.5e-06" iyy="0.000125" iyz="-5e-06" izz="0.000125"/>
    </inertial>
  </link>
  <joint name="right_ankle_roll" type="revolute">
    <parent link="right_ankle"/>
    <child link="right_foot"/>
    <origin xyz="0 0 -0.02"/>
    <axis xyz="1 0 0"/>
    <limit lower="-0.3" upper="0.3" effort="50" velocity="20"/>
    <dynamics damping="0.1" friction="0.2"/>
  </joint>
  <link name="right_foot">
    <inertial>
      <origin xyz="0.03 0 -0.02"/>
      <mass value="0.8"/>
      <inertia ixx="0.0007067" ixy="-1.413e-05" ixz="-4.24e-05" iyy="0.003107" iyz="-2.827e-05" izz="0.00348"/>
    </inertial>
    <collision>
      <origin xyz="0.035 0 -0.03"/>
      <geometry><box size="0.2 0.09 0.03"/></geometry>
    </collision>
  </link>
  <joint name="right_sole_mount" type="fixed">
    <parent link="right_foot"/>
    <child link="right_sole"/>
    <origin xyz="0.035 0 -0.045"/>
  </joint>
  <link name="right_sole"/>

  <joint name="right_shoulder_pitch" type="revolute">
    <parent link="torso"/>
    <child link="right_shoulder"/>
    <origin xyz="0 -0.13 0.31" rpy="-0.2 0 0"/>
    <axis xyz="0 1 0"/>
    <limit lower="-3" upper="2.6" effort="30" velocity="20"/>
    <dynamics damping="0.1" friction="0.2"/>
  </joint>
  <link name="right_shoulder">
    <inertial>
      <origin xyz="0 -0.035 -0.01"/>
      <mass value="0.8"/>
      <inertia ixx="0.0008533" ixy="-1.707e-05" ixz="-5.12e-05" iyy="0.0008533" iyz="-3.413e-05" izz="0.0008533"/>
    </inertial>
  </link>
  <joint name="right_shoulder_roll" type="revolute">
    <parent link="right_shoulder"/>
    <child link="right_deltoid"/>
    <origin xyz="0 -0.05 -0.015" rpy="0.2 0 0"/>
    <axis xyz="1 0 0"/>
    <limit lower="-2.3" upper="0.3" effort="30" velocity="20"/>
    <dynamics damping="0.1" friction="0.2"/>
  </joint>
  <link name="right_deltoid">
    <inertial>
      <origin xyz="0 -0.006 -0.06"/>
      <mass value="0.7"/>
      <inertia ixx="0.001126" ixy="-1.143e-05" ixz="-3.43e-05" iyy="0.001126" iyz="-2.287e-05" izz="0.0005717"/>
    </inertial>
  </link>
  <joint name="right_shoulder_yaw" type="revolute">
    <parent link="right_deltoid"/>
    <child link="right_upper_arm"/>
    <origin xyz="0 -0.005 -0.11"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.5" upper="2.5" effort="30" velocity="20"/>
    <dynamics damping="0.1" friction="0.2"/>
  </joint>
  <link name="right_upper_arm">
    <inertial>
      <origin xyz="0.008 0.003 -0.07"/>
      <mass value="0.85"/>
      <inertia ixx="0.001941" ixy="-1.388e-05" ixz="-4.165e-05" iyy="0.001941" iyz="-2.777e-05" izz="0.0006942"/>
    </inertial>
  </link>
  <joint name="right_elbow" type="revolute">
    <parent link="right_upper_arm"/>
    <child link="right_forearm"/>
    <origin xyz="0.015 0 -0.12"/>
    <axis xyz="0 1 0"/>
    <limit lower="-2.4" upper="0.1" effort="30" velocity="20"/>
    <dynamics damping="0.1" friction="0.2"/>
  </joint>
  <link name="right_forearm">
    <inertial>
      <origin xyz="0 -0.004 -0.06"/>
      <mass value="0.65"/>
      <inertia ixx="0.001257" ixy="-7.8e-06" ixz="-2.34e-05" iyy="0.001257" iyz="-1.56e-05" izz="0.00039"/>
    </inertial>
    <collision>
      <geometry><sphere radius="0.04"/></geometry>
    </collision>
  </link>
  <joint name="right_wrist_yaw" type="revolute">
    <parent link="right_forearm"/>
    <child link="right_hand"/>
    <origin xyz="0 0 -0.13"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2" upper="2" effort="15" velocity="20"/>
    <dynamics damping="0.1" friction="0.2"/>
  </joint>
  <link name="right_hand">
    <inertial>
      <origin xyz="0.004 0 -0.08"/>
      <mass value="0.6"/>
      <inertia ixx="0.001625" ixy="-1.17e-05" ixz="-3.51e-05" iyy="0.00185" iyz="-2.34e-05" izz="0.000585"/>
    </inertial>
    <collision>
      <origin xyz="0 0 -0.08"/>
      <geometry><sphere radius="0.045"/></geometry>
    </collision>
  </link>
  <joint name="right_palm_mount" type="fixed">
    <parent link="right_hand"/>
    <child link="right_palm"/>
    <origin xyz="0 0 -0.13"/>
  </joint>
  <link name="right_palm"/>
</robot>

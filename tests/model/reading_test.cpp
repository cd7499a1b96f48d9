// What a file means: each awkward one gives the clean result, or a message that names the cause.
#include <cstring>

#include "loading.hpp"
#include "posture.hpp"
#include "support/names.hpp"
#include "support/temporary_folder.hpp"

namespace dynjit::testing {
namespace {

/// A change to cases/clean.urdf, and part of the message that it must cause.
struct Edit {
  std::string from;
  std::string to;
  std::string message;

  std::string applied() const { return replaced(case_text("clean.urdf"), from, to); }
};

constexpr const char* kMass = R"(<mass value="1.5"/>)";
constexpr const char* kAxis = R"(<axis xyz="0 1 0"/>)";
constexpr const char* kOrigin = R"(<origin xyz="0.3 0.04 -0.02" rpy="0.5 0.25 -0.4"/>)";
constexpr const char* kLink = R"(<link name="forearm">)";
constexpr const char* kDeclaration = R"(<?xml version="1.0"?>)";

Edit after(const char* anchor, const std::string& added, const std::string& message = "") {
  return {anchor, anchor + added, message};
}
Edit in_robot(const std::string& added, const std::string& message = "") {
  return {"</robot>", added + "</robot>", message};
}
Edit with_mass(const std::string& value, const std::string& message = "") {
  return {kMass, "<mass value=\"" + value + "\"/>", message};
}

Hash clean_fingerprint() { return fingerprint(tree_of(case_text("clean.urdf"))); }

void check_same_dynamics(const model::Tree& tree, const model::Tree& twin) {
  REQUIRE(std::pair(tree.nq, tree.nv) == std::pair(twin.nq, twin.nv));
  for (const double seed : {0.0, 1.0}) {
    const std::vector<double> q = generic_coordinates(tree.nq, seed);
    CHECK(largest_difference(posture_of(tree, q).inertia, posture_of(twin, q).inertia) < 1e-12);
  }
}

/// A refusal offers `lenient` exactly when that loads the file, and then the same cause is a warning.
void check_offer_of_lenient(const std::string& urdf) {
  const std::string refusal = refusal_of(urdf);
  const std::size_t offer = refusal.find(". Or load with lenient");
  if (offer == std::string::npos) {
    refusal_of(urdf, Code::invalid_model, {.lenient = true});
  } else {
    CHECK_THAT(joined(tree_of(urdf, {.lenient = true}).warnings), ContainsSubstring(refusal.substr(0, offer)));
  }
}

/// `expected` is load, same:TWIN, sizes:NQ,NV or error:WORD|OTHER_WORD.
void check_outcome(const std::string& file, const std::string& expected, const ModelOptions& options) {
  const std::string detail = expected.substr(expected.find(':') + 1);
  if (expected.starts_with("error:")) {
    CHECK_THAT(refusal_of(case_text(file)), Catch::Matchers::Matches("robot\\.urdf:.*(" + detail + ").*"));
    check_offer_of_lenient(case_text(file));
    return;
  }
  const model::Tree tree = tree_of(case_text(file), options);
  if (expected.starts_with("same:")) {
    check_same_dynamics(tree, tree_of(case_text(detail), options));
  } else if (expected.starts_with("sizes:")) {
    CHECK(std::to_string(tree.nq) + "," + std::to_string(tree.nv) == detail);
  } else {
    CHECK(expected == "load");
    CHECK(tree.warnings.size() == (file == "triangle_inequality.urdf" ? 1 : 0));
  }
}

template <class Unit>
std::string wide_bytes(const std::string& ascii, std::basic_string_view<Unit> name, bool big_endian, bool has_mark) {
  std::basic_string<Unit> text(ascii.begin(), ascii.end());
  text.replace(ascii.find("tiny"), 4, name).insert(0, has_mark ? 1 : 0, Unit{0xFEFF});
  std::string bytes;
  for (const char32_t unit : text) {
    for (std::size_t i = 0; i < sizeof(Unit); ++i) {
      bytes += static_cast<char>(unit >> 8 * (big_endian ? sizeof(Unit) - 1 - i : i));
    }
  }
  return bytes;
}

TEST_CASE("each file in cases/ has its listed outcome") {
  std::istringstream table(case_text("outcomes.tsv"));
  std::string file;
  std::string base;
  std::string expected;
  table >> file >> base >> expected;
  int rows = 0;
  for (; table >> file >> base >> expected; ++rows) {
    INFO(file);
    check_outcome(file, expected, {});
    if (base == "both") check_outcome(file, expected, {.floating_base = true});
  }
  CHECK(rows > 90);
}

TEST_CASE("a re-saved or decorated file gives the clean robot, bit for bit") {
  const std::vector<Edit> edits = {
      {"\n", "\r\n"},
      {"\n", "\r"},
      {"\n", ""},
      {" ", "\t"},
      {" ", " \n  "},
      {"\"", "'"},
      {"=\"", " = \" "},  // Pads every number, and every name alike.
      {kDeclaration, ""},
      {kDeclaration, R"(<!-- Licence -- "text" <robot> --><?xml version="1.0" encoding="UTF-16"?>)"},
      after(kDeclaration, R"(<!DOCTYPE robot [<!ENTITY unused "<link/>">]><?xml-model href="urdf.xsd"?>)"),
      after("</robot>", "\n<!-- end -->\x1A"),
      {kMass, R"(<mass value="1.5"><!-- kg --></mass>)"},
      with_mass("+1.50"),
      with_mass("15E-1"),
      with_mass(".15e+01"),
      with_mass("001.5"),
      with_mass("&#49;&#x2E;5"),
      {kAxis, R"(<axis xyz="-0. 1e-200 1e-999"/>)"},
      after(kOrigin, kOrigin),
      {R"(ixy="0.001")", R"(iyx="0.001")"},
      after(kLink,
            R"(<visual><origin xyz="${x}"/><geometry><mesh filename="a&b>.stl"/></geometry><xacro:paint/></visual>)"),
      after(kLink, "<![CDATA[<inertial/>]]><contact><lateral_friction value=\"x\"/></contact>"),
      after(kAxis, R"(<dynamics damping="${d}"/><safety_controller/><calibration rising="?"/>)"),
      in_robot(R"(<xacro:property name="m" value="2"/><xacro:macro name="leg"><link name="${n}"/></xacro:macro>)"),
      in_robot(
          R"(<gazebo><link name="a"/><joint name="b"><child>a</child></joint></gazebo><mujoco><compiler/></mujoco>)"),
      in_robot(R"(<transmission><joint name="elbow"/></transmission><ros2_control><joint name="x"/></ros2_control>)"),
      in_robot(R"(<joint name="weld" type="fixed"><parent link="world"/><child link="pedestal"/></joint>)"),
  };
  for (const Edit& edit : edits) {
    INFO(edit.to);
    const std::string text = edit.applied();
    const model::Tree tree = tree_of(edit.from == "=\"" ? replaced(text, "\" revolute", "\"revolute") : text);
    CHECK(fingerprint(tree) == clean_fingerprint());
    CHECK(tree.warnings.empty());
  }
}

TEST_CASE("every encoding gives the same robot and the same names") {
  const std::string clean = case_text("clean.urdf");
  const auto check = [](const std::string& bytes, const std::string& name) {
    const model::Tree tree = tree_of(bytes);
    CHECK(tree.name == name);
    CHECK(fingerprint(tree) == clean_fingerprint());
  };
  const std::string name = "é€腕🦾";
  for (const bool big_endian : {false, true}) {
    for (const bool has_mark : {false, true}) {
      CAPTURE(big_endian, has_mark);
      check(wide_bytes<char16_t>(clean, u"é€腕🦾", big_endian, has_mark), name);
      check(wide_bytes<char32_t>(clean, U"é€腕🦾", big_endian, has_mark), name);
    }
  }
  check("\xEF\xBB\xBF" + replaced(clean, "tiny", name), name);
  check(replaced(clean, "tiny", "&#233;&#x20AC;&#x8155;&#x1F9BE;"), name);
  check(replaced(clean, "tiny", "a;&&amp;lt;&x;&#0;&"), "a;&&lt;&x;&#0;&");
  check(replaced(clean, "tiny", "\xE9\x80"), "é€");                                 // Windows-1252.
  check(replaced(clean, "</robot>", "<!-- \xBB\xFA\xD0\xB5 --></robot>"), "tiny");  // GBK.
}

TEST_CASE("what would be misread is refused, with its place and a remedy") {
  const std::vector<Edit> edits = {
      with_mass("1,5", "robot.urdf:20: link 'forearm': value of <mass> is '1,5', not a finite number. Use no commas"),
      with_mass("", "not a finite number"),
      with_mass("1.5 kg", "plain number in SI units"),
      with_mass("1.5f", "'1.5f'"),
      with_mass("1 500", "'1 500'"),
      with_mass("0x10", "'0x10'"),
      with_mass("+-1", "'+-1'"),
      with_mass("inf", "'inf'"),
      with_mass("1e999", "'1e999'"),
      with_mass("1" + std::string(400, '0') + "e-1", "not a finite number"),
      with_mass("1.5\xC2\xA0", "no-break space"),
      with_mass("{{ mass }}", "placeholder"),
      with_mass("%n%n", "placeholder"),
      with_mass("&mass;", "placeholder"),
      with_mass("$(arg mass)", "`xacro robot.urdf.xacro > robot.urdf`"),
      {kMass, "<mass>1.5</mass>", "<mass> has no value attribute"},
      after(kMass, R"(<mass value="2"/>)", "second <mass>"),
      after(kMass, "<pose>0 0 1 0 0 0</pose>", "<pose> does not belong"),
      {R"(ixx="0.011")", "", "<inertia> has no ixx"},
      {R"(ixy="0.001")", R"(Ixy="0.001")", "unknown attribute 'Ixy'"},
      {R"(ixy="0.001")", R"(ixy="0.1")", "negative principal moment"},
      {"inertial>", "Inertial>", "Write <inertial>"},
      {"inertial>", "intertia>", "<mass> is inside 'intertia'"},
      {"<inertial>", R"(<inertial xyz="0 0 1">)", "would be ignored on <inertial>"},
      {R"(<origin xyz="0.15)", R"(<com xyz="0.15)", "'com' would be ignored. Rename it to <origin>"},
      after(kLink, kMass, "<mass> does not belong directly in <link>"),
      after(kLink, "{% include 'mass.xml' %}", "template engine"),
      after(kLink, "&forearm_inertial;", "xmllint --noent"),
      {kOrigin, R"(<origin xyz="0.3 0.04"/>)", "robot.urdf:34: joint 'elbow': xyz of <origin> is '0.3 0.04', not 3"},
      {kOrigin, R"(<origin xyz="1 2 3 4"/>)", "not 3 finite numbers"},
      {kOrigin, R"(<origin rpy="0 0 0" quat_xyzw="0 0 0 1"/>)", "both rpy and quat_xyzw"},
      {kOrigin, R"(<origin quat_xyzw="0 0 0 0"/>)", "is zero"},
      {kOrigin, R"(<origin xyz="0 0 1" quat="1 0 0 0"/>)", "unknown attribute 'quat'"},
      {kOrigin, "<origin>0 0 1</origin>", "has content"},
      {kOrigin, R"(<orgin xyz="0 0 1"/>)", "Write <origin>"},
      {kOrigin, R"(<transform rpy="0 0 1"/>)", "Rename it to <origin>"},
      after(kOrigin, "<origin/>", "second <origin>"),
      {kAxis, R"(<direction xyz="0 1 0"/>)", "Rename it to <axis>"},
      {R"(name="elbow")", R"(name="elbow" axis="0 1 0")", "would be ignored on <joint>"},
      {R"( type="revolute")", "", "the type is missing"},
      {"revolute", "hinge", "one of revolute, continuous, prismatic, fixed, floating, planar, spherical"},
      {R"(<child link="forearm"/>)", "", "has no <child>"},
      {R"(<child link="forearm"/>)", R"(<child link="Forearm"/>)", "unknown link 'Forearm'; choose from 'forearm'"},
      after(kAxis, R"(<mimic joint="shoulder" multipler="2"/>)", "unknown attribute 'multipler'"),
      {R"("elbow" type="revolute">)", R"("elbow" type="planar"><mimic joint="shoulder"/>)", "cannot mimic"},
      in_robot(R"(<xacro:include filename="hand.xacro"/>)", "'xacro:include' is unexpanded"),
      in_robot(R"(<xacro:macro name="hand"/><hand side="left"/>)", "macro 'hand' is unexpanded"),
      in_robot(R"(<xacro:macro name="rod"/><link name="x"><rod/></link>)", "macro 'rod' is unexpanded"),
      in_robot(R"(<xi:include href="hand.xml"/>)", "xmllint --xinclude"),
      in_robot(R"(<hand><link name="x"/><joint name="y"><child link="x"/></joint></hand>)", "inside 'hand'"),
      in_robot(R"(<drake:joint name="y" type="ball"/>)", "spherical"),
      in_robot("<!-- never closed", "never ends"),
      after("</robot>", "<robot/>", "follows </robot>"),
      after("</robot>", R"(</robot><link name="lost"/>)", "closing tag has no opening tag"),
      {"\"1.5\"", "“1.5”", "robot.urdf:20: malformed XML"},
      {kMass, R"(<mass value="1.5">)", "robot.urdf:20: malformed XML"},
      after(kMass, std::string(1, '\0'), "robot.urdf:20: there is a NUL byte"),
  };
  for (const Edit& edit : edits) {
    INFO(edit.to);
    CHECK_THAT(refusal_of(edit.applied()), ContainsSubstring(edit.message));
    check_offer_of_lenient(edit.applied());
  }
}

TEST_CASE("what is odd but has one meaning loads with one warning") {
  const std::vector<Edit> edits = {
      {R"(ixx="0.011")", R"(ixx="0.1")", "robot.urdf:21: link 'forearm': the principal moments"},
      {R"(ixx="0.011" ixy="0.001" ixz="0.002")", R"(ixx="-0.00001")", "slightly negative"},
      {kMass, R"(<mass value="1.5" unit="g"/>)", "'unit' of <mass> is not URDF"},
      after(kAxis, R"(<limit lower="${-pi}"/>)", "lower limit '${-pi}' is not a number"),
      after(kAxis, R"(<limit lower="1" upper="-1"/>)", "above the upper"),
      in_robot("<loop_joint/>", "no closed loop"),
  };
  for (const Edit& edit : edits) {
    INFO(edit.to);
    const model::Tree tree = tree_of(edit.applied());
    REQUIRE(tree.warnings.size() == 1);
    CHECK_THAT(tree.warnings[0], ContainsSubstring(edit.message));
  }
}

/// The edit must give one warning, and otherwise the robot of `twin`.
void check_warned_and_like(const Edit& edit, const Edit& twin, const ModelOptions& options) {
  INFO(edit.to);
  const model::Tree tree = tree_of(edit.applied(), options);
  CHECK(fingerprint(tree) == fingerprint(tree_of(twin.applied(), options)));
  INFO(joined(tree.warnings, "\n"));
  REQUIRE(tree.warnings.size() == 1);
  CHECK_THAT(tree.warnings[0], ContainsSubstring(edit.message));
}

std::string inertial_of(const std::string& mass, const std::string& moments) {
  return "<inertial><mass value='" + mass + "'/><inertia " + moments + "/></inertial>";
}

TEST_CASE("a misplaced or misspelt origin, mass or damping gets a warning") {
  const std::string child = R"(<child link="forearm"/>)";
  const std::vector<Edit> additions = {
      after(kLink, "<origin xyz='0 0 1'/>", "'origin' is ignored inside 'link'"),
      after(kLink, "<orign rpy='0 0 1'/>", "'orign' is ignored"),
      after(kLink, "<mas value='1'/>", "'mas' is ignored"),
      after(kLink, "<collision><mass value='1'/></collision>", "'mass' is ignored inside 'collision'"),
      after(kLink, "<physics mass='1'/>", "mass is ignored on 'physics'"),
      {kLink, "<link name='forearm' mass='2'>", "mass is ignored on 'link'"},
      {kLink, "<link name='forearm' xyz='0 0 1'>", "xyz is ignored on 'link'"},
      after(kAxis, "<mass value='1'/>", "'mass' is ignored inside 'joint'"),
      {child, "<child link='forearm'><mimic joint='shoulder'/></child>", "'mimic' is ignored inside 'child'"},
      after(kAxis, "<dynamics dampening='1'/>", "no damping, and the attribute 'dampening' is ignored"),
      after(kAxis, "<damping value='1'/>", "'damping' is ignored inside 'joint'"),
      after(kAxis, "<dynamics><damping>1</damping></dynamics>", "'damping' is ignored inside 'dynamics'"),
      after(kAxis, "<joint_properties damping='1'/>", "damping is ignored on 'joint_properties'"),
      {R"(name="elbow")", R"(name="elbow" damping="1")", "damping is ignored on 'joint'"},
      in_robot("<origin xyz='0 0 1'/>", "'origin' is ignored inside 'robot'"),
      in_robot("<mass value='1'/>", "'mass' is ignored inside 'robot'"),
      in_robot("<dynamics damping='1'/>", "'dynamics' is ignored inside 'robot'"),
      {R"(ixy="0.001")", R"(ixy="0.001" iyx="0.002")", "ixy and iyx of <inertia> differ"},
  };
  for (const Edit& edit : additions) check_warned_and_like(edit, in_robot(""), {.damping = true});

  const std::string centre = R"(<origin xyz="0.15 -0.02 0.04" rpy="0 0 0"/>)";
  const std::vector<Edit> replacements = {
      {kOrigin, std::string("<calibration>") + kOrigin + "</calibration>", "'origin' is ignored inside 'calibration'"},
      {kAxis, "<anchor xyz='0 0 0.1'/>", "'anchor' is ignored, and there is no <axis>"},
      {centre, "<com>0.15 0 0</com>", "'com' is ignored inside 'inertial'"},
  };
  for (const Edit& edit : replacements) check_warned_and_like(edit, {edit.from, ""}, {});
  CHECK(tree_of(after(kAxis, "<dynamics dampening='1'/>").applied()).warnings.empty());
  CHECK(tree_of(after(kLink, "<origin xyz='0 0.0 -0'/>").applied()).warnings.empty());
}

TEST_CASE("a robot whose moving links have no mass gets a warning") {
  const std::string hinge = "<joint name='j' type='continuous'><parent link='a'/><child link='b'/></joint></robot>";
  const std::string urdf =
      "<robot><link name='a'>" + inertial_of("1", "ixx='1' iyy='1' izz='1'") + "</link><link name='b'/>" + hinge;
  CHECK_THAT(tree_of(urdf).warnings.at(0), ContainsSubstring("no moving link has mass"));
  CHECK(tree_of(urdf, {.floating_base = true}).warnings.empty());
}

TEST_CASE("an impossible inertia is judged by the body that it is part of") {
  const auto with_antenna = [](const std::string& parent, const std::string& type, const std::string& inertial) {
    return in_robot("<link name='antenna'>" + inertial + "</link><joint name='glue' type='" + type +
                    "'><parent link='" + parent + "'/><child link='antenna'/></joint>")
        .applied();
  };
  const std::string tiny = inertial_of("1e-6", "ixx='2e-8' ixy='5e-8' iyy='2e-8' izz='3e-8'");
  const std::string large = inertial_of("1", "ixx='-1' iyy='1' izz='1'");
  const std::string hollow = inertial_of("-0.01", "ixx='0' iyy='0' izz='0'");
  for (const std::string& inertial : {tiny, hollow}) {
    CHECK_THAT(tree_of(with_antenna("forearm", "fixed", inertial)).warnings.at(0),
               ContainsSubstring("the body is sound"));
    CHECK_THAT(refusal_of(with_antenna("forearm", "continuous", inertial)), ContainsSubstring("link 'antenna'"));
    CHECK(tree_of(with_antenna("forearm", "continuous", inertial), {.locked_joints = {{"glue", 0}}}).nv == 2);
  }
  CHECK(tree_of(with_antenna("forearm", "fixed", hollow)).bodies[1].inertia[0] == 1.5 - 0.01);
  CHECK_THAT(refusal_of(with_antenna("forearm", "fixed", large)), ContainsSubstring("negative principal moment"));
  const std::string on_base = with_antenna("pedestal", "fixed", large);
  CHECK_THAT(tree_of(on_base).warnings.at(0), ContainsSubstring("no effect"));
  CHECK_THAT(refusal_of(on_base, Code::invalid_model, {.floating_base = true}), ContainsSubstring("lenient"));
}

TEST_CASE("lenient skips each defect, with one warning, and keeps the rest") {
  const std::vector<Edit> additions = {
      in_robot("<xacro:camera port='none'/>", "'xacro:camera' is unexpanded"),
      in_robot(inertial_of("1", "ixx='1' iyy='1' izz='1'"), "<inertial> does not belong"),
      in_robot("<link/>", "no name"),
      after(kAxis, "<mimic joint='gone' multiplier='2' offset='1'/>", "unknown joint 'gone'"),
      after(kAxis, "<mimic joint='elbow' multiplier='2'/>", "in the end, itself"),
      after(kAxis, "<mimic joint='shoulder' multiplier='2' offset='x'/>", "a coordinate of its own"),
      after(kAxis, "<dynamics damping='-1'/>", "negative"),
      after(kOrigin, "<origin xyz='1 1 1'/>", "second <origin>"),
      after("</robot>", "<robot/>", "follows </robot>"),
  };
  const ModelOptions options = {.damping = true, .friction = true, .lenient = true};
  for (const Edit& edit : additions) check_warned_and_like(edit, in_robot(""), options);
  check_warned_and_like({kAxis, "<axis xyz='0 0 0'/>", "the axis is x"}, {kAxis, ""}, options);
  check_warned_and_like({kOrigin, "<orgin xyz='0 0 1'/>", "Write <origin>"}, {kOrigin, ""}, options);
  for (const char* mass : {"${m}", "-1.5"}) {
    const model::Tree tree = tree_of(with_mass(mass).applied(), options);
    CHECK(tree.bodies[1].inertia == model::InertialParameters{});
    CHECK_THAT(tree.warnings.at(0), ContainsSubstring("the link has no mass"));
  }
  CHECK(tree_of(Edit{R"(ixx="0.011")", ""}.applied(), options).bodies[1].inertia[0] == 1.5);
  // A later fault that lenient cannot pass: offering it would be a remedy that does not work.
  CHECK_THAT(refusal_of(in_robot("<xacro:hand/><link name='finger'/>").applied()),
             ContainsSubstring("xacro:hand") && !ContainsSubstring("lenient"));
}

TEST_CASE("a name cannot steer the terminal") {
  const std::string name = "a&#27;[2J&#x9B;&#x202E;&#x2066;é", shown = R"(a\x1b[2J\u009b\u202e\u2066é)";
  CHECK_THAT(draw(tree_of(Edit{"forearm", name}.applied())), ContainsSubstring(shown));
  CHECK_THAT(refusal_of(replaced(with_mass("x").applied(), "forearm", name)), ContainsSubstring(shown));
  CHECK_THROWS_WITH(model::load_urdf_text("", "\x9B\x1B\xC0\x9B", {}), ContainsSubstring(R"(\x9b\x1b\xc0\x9b: )"));
}

TEST_CASE("a file of another kind is told what it is") {
  const std::vector<std::pair<std::string, std::string>> files = {
      {"<mujoco><worldbody/></mujoco>", "MJCF"},
      {R"(<?xml version="1.0"?><sdf version="1.7"><model/></sdf>)", "SDF"},
      {R"(<robot name="r"><group name="arm"/></robot>)", "SRDF"},
      {R"(<robot><xacro:macro name="arm"/></robot>)", "only defines xacro macros"},
      {"<!DOCTYPE html>\n<html><head><meta charset=utf-8></head></html>", "web page"},
      {"<COLLADA/>", "root element is 'COLLADA'"},
      {"version https://git-lfs.github.com/spec/v1\n", "Git LFS"},
      {"robots/arm.urdf", "file's name"},
      {"\x1F\x8B\x08", "compressed"},
      {"#usda 1.0\n", "not XML"},
      {" \n<!-- -->\n", "empty"},
      {"<robot/>", "no links"},
  };
  for (const auto& [text, message] : files) CHECK_THAT(refusal_of(text), ContainsSubstring(message));
}

TEST_CASE("a file cut short anywhere is refused") {
  const std::string clean = case_text("clean.urdf");
  for (std::size_t size = 0; size <= clean.rfind('>'); ++size) {
    CAPTURE(size);
    CHECK_THAT(refusal_of(clean.substr(0, size)), ContainsSubstring("XML") || ContainsSubstring("empty"));
  }
}

TEST_CASE("line numbers count every kind of line end once") {
  for (const char* line_end : {"\r\n", "\r"}) {
    CHECK_THAT(refusal_of(replaced(with_mass("x").applied(), "\n", line_end)), ContainsSubstring("robot.urdf:20:"));
  }
}

TEST_CASE("messages name the file") {
  const TemporaryFolder folder;
  const std::filesystem::path path = folder.path() / "bras é {0} %s.urdf";
  CHECK_THROWS_WITH(model::load_robot_file(path, {}), ContainsSubstring(path.string() + "': " + std::strerror(ENOENT)));
  CHECK_THROWS_WITH(model::load_robot_file(folder.path(), {}), ContainsSubstring(std::strerror(EISDIR)));
  std::ofstream(path) << case_text("negative_mass.urdf");
  CHECK_THROWS_WITH(model::load_robot_file(path, {}), ContainsSubstring(path.string() + ":20: link 'forearm'"));
  std::ofstream(path) << case_text("clean.urdf");
  CHECK(fingerprint(model::load_robot_file(path, {})) == clean_fingerprint());
}

}  // namespace
}  // namespace dynjit::testing

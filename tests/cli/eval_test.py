"""What `dynjit eval` computes, and that each option reaches the library."""

import json
import math

from command import CommandTest
from harness import ARM, QUADRUPED, flat, pinocchio_case, pinocchio_cases, shape

STATE = pinocchio_case("inverse_dynamics")["inputs"]
TAU = pinocchio_case("inverse_dynamics")["outputs"]["tau"]


def changed(rows, change):
    """`change` takes a value, its row and its column."""
    return [[change(value, i, j) for j, value in enumerate(row)] for i, row in enumerate(rows)]


class Values(CommandTest):
    def torque(self, *flags, **inputs):
        return self.evaluate("inverse_dynamics", STATE | inputs, *flags)["tau"]

    def test_pinocchios_values(self):
        for case in pinocchio_cases("arm"):
            options = {
                name: value if isinstance(value, str) else ",".join(value) for name, value in case["options"].items()
            }
            flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
            with self.subTest(case["algorithm"], flags=flags):
                got = self.evaluate(case["algorithm"], case["inputs"], *flags)
                for name, wanted in case["outputs"].items():
                    self.assert_close(got[name], wanted, 2e-6 if case["by_differences"] else 1e-9)

    def test_mujoco_convention(self):
        case = pinocchio_case("bias_torque", "mujoco")
        got = self.evaluate("bias_torque", case["inputs"], "--floating-base", "--convention=mujoco", robot=QUADRUPED)
        self.assert_close(got["b"], case["outputs"]["b"], 1e-9)

    def test_printed_digits_round_trip(self):
        for dtype in ("f32", "f64"):
            words = ("eval", ARM, "forward_dynamics", "--dtype", dtype)
            first = self.result(*words, "--random", "40", "--seed", "3", "--with-inputs")
            a = first.pop("a")
            self.assertEqual(self.result(*words, "--input", "-", input=json.dumps(first)), {"a": a})
            self.assertNotEqual(self.result(*words, "--random", "40", "--seed", "4"), {"a": a})

    def test_an_input_without_its_batch_axis_is_shared(self):
        self.assertEqual(self.torque(v=STATE["v"][0]), self.torque(v=[STATE["v"][0]] * 2))
        self.assert_close(self.torque(**{name: rows[1] for name, rows in STATE.items()}), TAU[1:])

    def test_an_empty_batch(self):
        self.assertEqual(self.torque(q=[], v=[], a=[]), [])
        self.assertEqual(self.result("eval", ARM, "mass_matrix", "--random", "0"), {"M": []})

    def test_a_non_finite_input_spoils_only_its_sample(self):
        for bad in (math.nan, math.inf, -math.inf):
            tau = self.torque(q=[[bad] * 7, STATE["q"][1]])
            self.assertTrue(math.isnan(tau[0][1]))
            self.assert_close(tau[1], TAU[1])

    def test_rollout_takes_its_steps_from_the_input(self):
        inputs = {"q": STATE["q"], "v": STATE["v"], "dt": 0.001}
        path = self.evaluate("rollout", inputs | {"tau": [[row] * 3 for row in TAU]})["q_path"]
        self.assertEqual(shape(path), (2, 3, 7))
        self.assert_close([rows[0] for rows in path], self.evaluate("step", inputs | {"tau": TAU})["q_next"])
        self.assertEqual(
            shape(self.result("eval", ARM, "rollout", "--random", "1", "--steps", "4")["v_path"]), (1, 4, 7)
        )

    def test_gravity_as_an_option_and_as_an_input(self):
        case = pinocchio_case("gravity_torque")
        doubled = changed(case["outputs"]["g"], lambda g, *_: 2 * g)
        self.assert_close(self.evaluate("gravity_torque", case["inputs"], "--gravity", "-0,0,-19.62")["g"], doubled)
        self.assert_close(self.evaluate("gravity_torque", case["inputs"] | {"gravity": [0, 0, -19.62]})["g"], doubled)

    def test_armature_damping_and_friction(self):
        damping, friction = [0.6, 0.6, 0.4, 0.4, 0.25, 0.15, 0.1], [0.5, 0.5, 0.35, 0.35, 0.2, 0.1, 0.05]
        v, a = STATE["v"], STATE["a"]
        self.assert_close(self.torque("--armature", "0.1"), changed(TAU, lambda tau, i, j: tau + 0.1 * a[i][j]))
        self.assert_close(self.torque("--damping"), changed(TAU, lambda tau, i, j: tau + damping[j] * v[i][j]))
        self.assert_close(
            self.torque("--friction", "--friction-velocity", "0.5"),
            changed(TAU, lambda tau, i, j: tau + friction[j] * v[i][j] / math.hypot(v[i][j], 0.5)),
        )

    def test_joint_order_and_locks(self):
        backwards = {name: [row[::-1] for row in rows] for name, rows in STATE.items()}
        order = ",".join(f"joint{n}" for n in range(7, 0, -1))
        self.assert_close(self.torque("--joint-order", order, **backwards), [row[::-1] for row in TAU])

        case = pinocchio_case("gravity_torque")
        q, g = case["inputs"]["q"][0], case["outputs"]["g"][0]
        self.assert_close(self.evaluate("gravity_torque", {"q": q[:6]}, f"--lock=joint7={q[6]}")["g"], [g[:6]])

    def test_options_that_change_the_arrays(self):
        def arrays(algorithm, *flags):
            printed = self.result("eval", ARM, algorithm, "--random", "2", "--with-inputs", *flags)
            return {name: shape(value) for name, value in printed.items()}

        self.assertEqual(list(arrays("forward_dynamics_gradient", "--outputs", "da_dv,a"))[3:], ["da_dv", "a"])
        self.assertEqual(arrays("inverse_dynamics", "--f-ext", "--frames", "tool")["f_ext"], (2, 1, 6))
        path = arrays("rollout", "--f-ext-path", "--frames", "tool", "--steps", "3")["f_ext_path"]
        self.assertEqual(path, (2, 3, 1, 6))
        self.assertEqual(arrays("crba", "--parameters", "inertia", "--inertia-bodies", "link7")["inertia"], (2, 1, 10))
        self.assertEqual(set(arrays("mass_matrix+bias_torque")), {"q", "v", "M", "b"})
        held = ("--constraint", "tool,kind=weld,kp=4,kd=1", "--constraint", "link5,other=link1")
        self.assertEqual(arrays("constrained_dynamics", *held)["anchor"], (2, 2, 7))
        self.assert_refused(("eval", ARM, "impulse_dynamics", "--constraint", "tool,link5"), "repeat the flag", code=2)
        self.assertEqual(arrays("simulate_step", "--a-guess", "--substeps", "2")["a_guess"], (2, 7))


class InputText(CommandTest):
    def read(self, content, *flags, **options):
        file = self.folder / "input.json"
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return self.dynjit("eval", ARM, "inverse_dynamics", "--input", file, *flags, **options)

    def test_files_as_they_are_really_saved(self):
        clean, spaced = json.dumps(STATE), json.dumps(STATE, indent="\t", sort_keys=True)
        wanted = self.read(clean).stdout
        variants = [spaced.replace("\n", end) for end in ("\n", "\r\n", "\r")] + [f"\n\n {clean} \n"]
        variants += [clean.replace("-1.291", "-1291E-3"), clean.replace('"q"', r'"\u0071"')]
        for encoding in ("utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"):
            variants += [clean.encode(encoding), ("\ufeff" + clean).encode(encoding)]
        for variant in variants:
            with self.subTest(variant[:30]):
                self.assertEqual(self.read(variant).stdout, wanted)

    def test_bad_files_get_their_cause(self):
        clean = json.dumps(STATE)
        q, v = STATE["q"], STATE["v"]
        for content, phrase in [
            ("", "is empty"),
            (clean[:-20], "not valid JSON near 'a'[1]"),
            (f"```json\n{clean}\n```", "Markdown fence"),
            (f"// states\n{clean}", "line 1, column 1: JSON has no comments"),
            (clean[:-1] + ",\n}", "trailing comma"),
            (clean.replace("]]", "],]"), "trailing comma"),
            (repr(STATE), "double quotes"),
            (clean + clean, "not valid JSON"),
            (clean + "\0 more", "is zero"),
            (b"\x93NUMPY" + bytes(64), "binary"),
            (clean.encode("utf-16")[:-1], "UTF-16"),
            ("[[1, 2]]", "holds a list"),
            ('{"q": ' + "[" * 100_000, "nested"),
            (clean[:-1] + ', "q": []}', "'q' appears twice"),
            (clean.replace("-1.291", "-1,291"), "ragged"),
            (clean.replace("-1.291", "null"), "'q'[0][0] is null"),
            (clean.replace("-1.291", '"-1.291"'), "the string '-1.291'"),
            (clean.replace("-1.291", "1e39"), "overflows f32"),
            (clean.replace("-1.291", "1e999"), "overflows"),
            ({"q": q, "v": v}, "'a' is missing"),
            (STATE | {"qd": v}, "unknown key 'qd'"),
            (STATE | {"q": [row[:6] for row in q]}, "has shape [2, 6]"),
            (STATE | {"q": flat(q)}, "wants shape [B, 7]"),
            (STATE | {"v": v[:1]}, "'q' makes B = 2"),
        ]:
            with self.subTest(phrase):
                result = self.read(json.dumps(content) if isinstance(content, dict) else content, code=1)
                self.assertIn(phrase, result.stderr)
                self.assertEqual(result.stdout, "")

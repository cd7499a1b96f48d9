"""The commands on saved functions."""

import json

from command import CommandTest
from harness import ARM, flat, pinocchio_case, shape

INPUTS = {"plan": [[1, 2], [3, 4], [0, 1], [1, 1]], "misses": [[1], [2], [3], [-3]], "weights": [10, 5]}
COSTS = [55, 270, 55, 65]


class SavedFunctions(CommandTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.save_sample_functions()

    def call(self, name, inputs, *flags, **options):
        return self.result("eval", f"{name}.dynjit", "--input", "-", *flags, input=json.dumps(inputs), **options)

    def test_info_describes_the_arrays(self):
        about = self.result("info", "least_cost.dynjit", "--json")
        self.assertEqual(about["sizes"], ["T", "N"])
        self.assertEqual(
            [(array["name"], array["shape"], array["shared"]) for array in about["inputs"]],
            [("plan", ["T"], False), ("misses", ["N"], False), ("weights", [2], True)],
        )
        self.assertEqual(about["outputs"][0]["reduction"], "min")
        text = self.dynjit("info", "least_cost.dynjit").stdout
        self.assertIn(about["identity"], text)
        self.assertRegex(text, r"input +weights +\[2\] +one for the whole batch\noutput +cost +\[\] +the min over each")
        program = self.result("info", "least_cost.dynjit", "--json", "--program")["program"]
        self.assertIn(program, self.dynjit("info", "least_cost.dynjit", "--program").stdout)

    def test_eval_finds_the_sizes_and_reduces_on_every_executor(self):
        for executor in ("cpu", "reference", "cuda"):
            with self.subTest(executor):
                flags, env = ("--executor", executor, "--no-autotune"), self.emulated()
                self.assertEqual(self.call("least_cost", INPUTS, *flags, env=env), {"cost": 55})
                self.assertEqual(self.call("least_cost", INPUTS, *flags, "--group", 2, env=env), {"cost": [55, 55]})
                self.assertEqual(list(self.call("cost_gradient", INPUTS, *flags, env=env).values()), [COSTS, [33, 23]])

    def test_eval_shares_a_row_and_takes_empty_arrays(self):
        self.assertEqual(self.call("cost", INPUTS | {"misses": [2, 2, 2]}), {"cost": [110, 310, 70, 80]})
        self.assertEqual(self.call("cost", INPUTS | {"misses": []}), {"cost": [50, 250, 10, 20]})

    def test_a_saved_function_needs_no_robot_file(self):
        case = pinocchio_case("gravity_torque")
        q = case["inputs"]["q"]
        got = self.call("controller", {"q": q, "v": [0] * 7, "target": q}, "--dtype", "f64")
        self.assert_close(got["tau"], case["outputs"]["g"])

    def test_random_inputs_have_the_sizes_that_are_asked_for(self):
        words = ("eval", "cost.dynjit", "--random", 3, "--steps", 4, "--size", "N=2", "--with-inputs")
        drawn = self.result(*words)
        self.assertEqual([shape(array) for array in drawn.values()], [(3, 4), (3, 2), (2,), (3,)])
        self.assertTrue(all(-1 <= value <= 1 for value in flat(drawn["plan"])))
        self.assertNotEqual(drawn, self.result(*words, "--seed", 1))
        cost = drawn.pop("cost")
        self.assertEqual(self.call("cost", drawn), {"cost": cost})

    def test_bench_reports_the_sizes(self):
        words = ("bench", "least_cost.dynjit", "--batch", 8, "--group", 4, "--size", "T=3,N=2", "--seconds", 0.01)
        self.assertIn("f32, batch 8, T = 3, N = 2", self.dynjit(*words).stdout)
        result = self.result(*words, "--json", "--no-autotune", env=self.emulated())
        self.assertEqual((result["robot"], result["executor"], result["sizes"]), (None, "cuda", {"T": 3, "N": 2}))
        self.assertGreater(result["queued_ns_per_sample"], 0)

    def test_names_reach_neither_the_source_nor_the_key(self):
        for flags in ((), ("--header",)):
            source = self.dynjit("emit", "renamed_cost.dynjit", *flags).stdout
            self.assertIn("__device__", source)
            self.assertNotIn("other_", source)
            self.assertEqual(source, self.dynjit("emit", "cost.dynjit", *flags).stdout)
        first, second = self.result("compile", "cost.dynjit", "renamed_cost.dynjit", "--arch", "sm_86", "--json")
        self.assertEqual((first["algorithm"], first["cache_hit"]), ("cost", False))
        self.assertEqual((second["algorithm"], second["cache_hit"], second["key"]), ("other_cost", True, first["key"]))

    def test_a_tuned_bundle_runs_without_nvrtc(self):
        builder = self.emulated() | {"DYNJIT_CACHE_DIR": str(self.folder / "builder")}
        words = ("tune", "least_cost.dynjit", "--batches", 4, "--steps", 2, "--budget", 0.01, "--json")
        [tuned] = self.result(*words, env=builder)
        self.assertEqual([winner["batch"] for winner in tuned["winners"]], [4])
        self.dynjit("cache", "export", "functions.bundle", "--algorithm", "function", env=builder)

        target = builder | {"DYNJIT_CACHE_DIR": str(self.folder / "target"), "DYNJIT_NVRTC_LIBRARY": "/no/such.so"}
        words = ("eval", "least_cost.dynjit", "--random", 4, "--executor", "cuda")
        self.assert_refused(words, "function '", "is not in the kernel cache", env=target)
        self.dynjit("cache", "import", "functions.bundle", env=target)
        self.assertEqual(self.call("least_cost", INPUTS, "--executor", "cuda", env=target), {"cost": 55})

    def test_wrong_arrays_are_refused_in_the_users_names(self):
        for change, phrase in [
            ({"weights": [[10, 5]] * 4}, "cost wants shape [2], which the whole batch shares"),
            ({"misses": [[1]] * 3}, "'plan' makes B = 4 and 'misses' makes N = 1"),
            ({"plan": 1}, "wants shape [B, T], or [T]"),
            ({"gravity": [0, 0, 0]}, "cost takes plan, misses, weights"),
        ]:
            self.assert_refused(("eval", "cost.dynjit", "--input", "-"), phrase, input=json.dumps(INPUTS | change))
        self.assert_refused(("eval", "cost.dynjit", "--random", 1, "--size", "M=1"), "no size 'M'; it has T, N")
        self.assert_refused(("eval", "least_cost.dynjit", "--random", 4, "--group", 3), "groups of 3")
        self.assert_refused(("eval", "least_cost.dynjit", "--random", 0), "which is empty")

    def test_bad_files_and_words_are_refused(self):
        (self.folder / "cut.dynjit").write_bytes((self.folder / "cost.dynjit").read_bytes()[:-1])
        self.assert_refused(("info", "cut.dynjit"), "cut.dynjit")
        self.assert_refused(("bench", "absent.dynjit"), "absent.dynjit")
        for words, phrase in [
            (("eval", "cost.dynjit", "step", "--random", 1), "takes no algorithm; leave out 'step'"),
            (("eval", "cost.dynjit", "--random", 1, "--within-limits"), "--within-limits is for a robot"),
            (("bench", "cost.dynjit", "--frames", "tool"), "--frames is for a robot"),
            (("info", "cost.dynjit", "--floating-base"), "--floating-base is for a robot"),
            (("bench", "cost.dynjit", "--size", "T"), "such as T=50"),
            (("emit", "cost.dynjit", "plant.dynjit"), "give one file"),
            (("info", ARM, "--program"), "for a saved function"),
            (("compile", ARM), "ALGORITHM is required"),
        ]:
            self.assert_refused(words, phrase, code=2)

import json

from harness import ARM, BUILD, ProgramTest


class CommandTest(ProgramTest):
    def dynjit(self, *words, **options):
        return self.execute(BUILD / "bin/dynjit", *words, **options)

    def result(self, *words, **options):
        return json.loads(self.dynjit(*words, **options).stdout)

    def evaluate(self, algorithm, inputs, *flags, robot=ARM):
        return self.result("eval", robot, algorithm, "--input", "-", "--dtype", "f64", *flags, input=json.dumps(inputs))

    def assert_refused(self, words, *phrases, code=1, **options):
        result = self.dynjit(*words, code=code, **options)
        self.assertEqual(result.stdout, "")
        for phrase in phrases:
            self.assertIn(phrase, result.stderr)

    def emulated(self):
        """The environment in which the command opens the emulated driver."""
        env = {name: value for name, value in self.env.items() if name != "CUDA_VISIBLE_DEVICES"}
        return env | {"LD_LIBRARY_PATH": ":".join(filter(None, [str(BUILD / "emulator"), env.get("LD_LIBRARY_PATH")]))}

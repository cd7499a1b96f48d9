"""Holds the two example programs to Pinocchio's values, however they were built.

As a script: example_checks.py SIMULATOR EVALUATE
"""

import sys
import unittest

from harness import ARM, ProgramTest, flat, pinocchio_case


class ExampleTest(ProgramTest):
    def printed_rows(self, *words, **options):
        lines = self.execute(*words, **options).stdout.splitlines()
        return {name: [float(word) for word in numbers] for name, *numbers in map(str.split, lines)}

    def check_simulator(self, program, files=(ARM,)):
        """At rest on its target, the controller's torque is what gravity asks for."""
        case = pinocchio_case("gravity_torque")
        target = case["inputs"]["q"][0]
        rows = self.printed_rows(program, *files, *target)
        self.assert_close(rows["q"], target)
        self.assert_close(rows["tau"], case["outputs"]["g"][0])

    def check_evaluate(self, *command):
        for algorithm in ("inverse_dynamics", "forward_dynamics_gradient", "step"):
            case = pinocchio_case(algorithm)
            numbers = " ".join(str(number) for rows in case["inputs"].values() for number in flat(rows[0]))
            rows = self.printed_rows(*command, ARM, algorithm, input=numbers)
            for name, wanted in case["outputs"].items():
                self.assert_close(rows[name], flat(wanted[0]), 1e-9)
        self.assertIn("absent.urdf", self.execute(*command, "absent.urdf", "energy", code=1).stderr)


if __name__ == "__main__":

    class Given(ExampleTest):
        def test_simulator(self):
            self.check_simulator(sys.argv[1])

        def test_evaluate(self):
            self.check_evaluate(sys.argv[2])

    unittest.main(argv=sys.argv[:1])

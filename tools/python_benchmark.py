"""Times calls from Python on one sample of NumPy arrays, where the binding's own cost shows, and prints JSON."""

import argparse
import json
import statistics
import timeit

import dynjit

CALLS = 20_000
ROUNDS = 21


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("robot", help="a URDF file")
    parser.add_argument("algorithms", nargs="*", default=["inverse_dynamics", "forward_dynamics", "step"])
    parser.add_argument("--floating-base", action="store_true")
    parser.add_argument("--dtype", choices=["float32", "float64"], default="float64")
    args = parser.parse_args()

    model = dynjit.load(args.robot, floating_base=args.floating_base)
    for algorithm in args.algorithms:
        kernel = model.kernel(algorithm)
        inputs = kernel.random_inputs(dtype=args.dtype)
        scope = {"model": model, "out": kernel(**inputs), **inputs}
        row: dict[str, object] = {"robot": model.name, "algorithm": algorithm, "dtype": args.dtype}
        for label, extra in (("us_per_call", ""), ("us_per_call_with_out", ", out=out")):
            call = f"model.{kernel.algorithm}({', '.join(inputs)}{extra})"
            seconds = timeit.repeat(call, number=CALLS, repeat=ROUNDS, globals=scope)
            row[label] = round(statistics.median(seconds) / CALLS * 1e6, 2)
        print(json.dumps(row))


if __name__ == "__main__":
    main()

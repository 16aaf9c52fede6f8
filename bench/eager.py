"""Times eager ops on small tensors from Python, beside PyTorch's.

    python bench/eager.py PATH/TO/python [--rounds 3]
"""

import argparse
import json
import subprocess
import sys
import timeit

#: Each as Tideflow and as PyTorch say it, for 4x4 matrices `x` and `y`.
OPS = {
    "add": ("x + y", "x + y"),
    "add a number": ("x + 1.0", "x + 1.0"),
    "tanh": ("lib.tanh(x)", "lib.tanh(x)"),
    "matmul": ("x @ y", "x @ y"),
    "sum": ("lib.reduce_sum(x)", "lib.sum(x)"),
    "softmax": ("lib.nn.softmax(x)", "lib.softmax(x, -1)"),
    "reshape": ("lib.reshape(x, (2, 8))", "lib.reshape(x, (2, 8))"),
    "concat": ("lib.concat((x, y), 0)", "lib.cat((x, y), 0)"),
    "index": ("x[1]", "x[1]"),
}
CALLS = 5000


def measure(is_peer: bool) -> None:
    lib = __import__("torch" if is_peer else "tideflow")
    names = {"lib": lib, "x": lib.ones((4, 4)), "y": lib.ones((4, 4))}
    times = {op: min(timeit.repeat(code[is_peer], globals=names, number=CALLS)) / CALLS
             for op, code in OPS.items()}
    print(json.dumps(times))


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("python", help="an interpreter that has PyTorch")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--here", choices=["tideflow", "torch"], help="time this one, now")
    args = parser.parse_args()
    if args.here:
        measure(args.here == "torch")
        return

    def run(python: str, name: str) -> dict:
        return json.loads(subprocess.check_output([python, __file__, python, "--here", name]))

    rounds = [(run(sys.executable, "tideflow"), run(args.python, "torch"))
              for _ in range(args.rounds)]
    for op in OPS:
        ours, theirs = (min(times[op] for times in side) for side in zip(*rounds))
        print(f"{op:13} {ours * 1e6:5.2f} us, PyTorch {theirs * 1e6:5.2f} us: {theirs / ours:.2f}x")


if __name__ == "__main__":
    main()

"""Function modules for tests: the example's correct kernels, with a bug put in front of them."""

import textwrap
from pathlib import Path

CORRECT = (Path(__file__).parent.parent / "examples" / "my_kernels.py").read_text()


def buggy(op, bug):
    """`bug` sees the call's `args` and the right result `out`, and may change it, raise, crash or hang."""
    body = textwrap.indent(textwrap.dedent(bug).strip(), "    ")
    wrapper = f"def {op}(*args):\n    out = _right(*args)\n{body}\n    return out\n"
    return f"{CORRECT}\nimport os, sys, time\n_right = {op}\n{wrapper}"


def tensor(shape, dtype="float32", **more):
    return {"dtype": dtype, "shape": shape, **more}


def case(op, inputs, **args):
    node = {"op": op, "inputs": list(inputs), "args": args, "output": "out"}
    return {"format": 1, "inputs": inputs, "nodes": [node], "outputs": ["out"]}


def transpose(shape):
    return case("transpose", {"x": tensor(shape)}, perm=list(range(len(shape)))[::-1])


NEGATIVE_ZERO = case(
    "select_v2",
    {"c": tensor([1], "bool", values=[True]), "x": tensor([1], values=[-0.0]), "y": tensor([1], values=[1])},
)
WRONG_AT_RANK_5 = buggy("transpose", "if out.ndim >= 5 and out.size > 1: out = np.flip(out)")
SEARCH = ("--seed", 1, "--examples", 250, "--no-regressions")
HOSTILE = "<script>alert(1)</script> ]]> ``` | \x1b[2J \x00 \u202e \udc80 {{ 7 * 7 }}"
HOSTILE_MODULE = buggy(
    "transpose",
    f"if out.ndim == 3: raise ValueError({HOSTILE!a})\nif out.ndim == 2 and out.size > 2: out = np.flip(out)",
)

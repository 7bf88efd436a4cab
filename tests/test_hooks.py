"""Modules that define a hook in place of kernels."""

import sys

import onnx
import pytest

from opconform import UnsupportedError, read_case, to_onnx
from opconform.cases.model import single
from opconform.oracles.plain import plain_case
from opconform.targets.runner import Refusal, Runner

FEW = ("--seed", 1, "--examples", 40)
REFERENCE = """
import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator

def evaluate(model, feeds):
    return ReferenceEvaluator(onnx.load_from_string(model)).run(None, feeds)
"""
WRONG_AT_RANK_3 = """
def spoil(outputs):
    return [each * 0 if each.ndim == 3 else each for each in outputs]
"""
BUGGY = {
    "run_onnx": REFERENCE + WRONG_AT_RANK_3 + "def run_onnx(model, feeds):\n    return spoil(evaluate(model, feeds))",
    "prepare": REFERENCE
    + WRONG_AT_RANK_3
    + """
class prepare:
    def __init__(self, model):
        constants = {each.name for each in model.graph.initializer}
        self.model, self.names = model, [each.name for each in model.graph.input if each.name not in constants]

    def run(self, inputs):
        return spoil(evaluate(self.model.SerializeToString(), dict(zip(self.names, inputs))))
""",
    "transform_onnx": """
import onnx

def transform_onnx(model):
    if len(model.graph.output[0].type.tensor_type.shape.dim) == 3:
        (node,) = (each for each in model.graph.node if each.op_type == "Transpose")
        model.graph.node.append(onnx.helper.make_node("Neg", ["before"], node.output))
        node.output[0] = "before"
    return model
""",
    "compile_torch": WRONG_AT_RANK_3 + "def compile_torch(module, inputs):\n    return lambda *x: spoil(module(*x))",
}
FREEZE_FED_AXES = """
import onnx

def transform_onnx(model):
    axes = onnx.helper.make_tensor(model.graph.input[1].name, onnx.TensorProto.INT32, [1], [0])
    model.graph.initializer.append(axes)
    return model
"""


def where(x, **presentation):
    inputs = {
        "condition": {"dtype": "bool", "shape": [1], "values": [True]},
        "x": {"dtype": "float32", "shape": [1], "values": [x]},
        "y": {"dtype": "float32", "shape": [1]},
    }
    node = {"op": "select_v2", "inputs": list(inputs), "output": "out"}
    return {"format": 1, "inputs": inputs, "nodes": [node], "outputs": ["out"], "presentation": presentation}


@pytest.mark.parametrize("hook", BUGGY)
def test_a_bug_behind_each_hook_is_shrunk_and_its_export_follows_the_fix(opconform, write, reproduce, hook):
    path = write("mine.py", BUGGY[hook])
    ran = opconform("run", "--target", "mine.py,invalid=skip", "--op", "transpose", "--dtype", "float32", *FEW)
    assert ran.status == 1, ran
    (finding,) = ran.new
    assert finding["kind"] == "wrong-value"
    assert ran.fixture(finding)["inputs"]["x"]["shape"] == [1, 1, 1]

    script = reproduce(ran.path(finding), "mine.py")
    assert (script.status, "FAILED: expected" in script.err) == (1, True), script
    path.write_text(path.read_text().replace("== 3", "== 99"))
    script = reproduce(ran.path(finding), "mine.py")
    assert (script.status, script.out.endswith("passed\n")) == (0, True), script


@pytest.mark.parametrize(
    "source", ["def transform_onnx(model): return model", "def compile_torch(m, inputs): return m"]
)
def test_a_hook_that_changes_nothing_has_no_finding(opconform, write, source):
    write("idle.py", source)
    ran = opconform("run", "--target", "idle.py", "--op", "select_v2", "--op", "slice", "--op", "graph", *FEW)
    assert (ran.status, ran.findings) == (0, []), ran
    assert all(cell["compared"] >= 20 for cell in ran.results["cells"]), ran


def test_a_transform_is_not_blamed_for_a_bug_of_its_executor(opconform, write):
    write("idle.py", "def transform_onnx(model): return model")
    case = write("zero.json", where(-0.0))
    assert opconform("replay", case, "--target", "onnxruntime", "--no-known").status == 1
    (replayed,) = opconform("replay", case, "--target", "idle.py").results["replays"]
    assert replayed["result"] == "unsupported"
    assert "the untransformed model does not get it right either" in replayed["detail"]


def test_a_transform_is_not_blamed_where_each_executor_has_a_bug_of_its_own(opconform, write):
    """ONNX Runtime refuses int32 axes once they are constant, and onnx.reference gets the slice wrong."""
    write("freeze.py", "def transform_onnx(model):\n    del model.graph.input[1:]\n    return model")
    pad = {"before": [0], "after": [1], "mode": "constant", "value": 0}
    cut = {"starts": [-2], "ends": [-2], "axes": [0], "steps": [-1]}
    case = {
        "format": 1,
        "inputs": {"x": {"dtype": "float32", "shape": [1]}},
        "nodes": [
            {"op": "pad", "inputs": ["x"], "args": pad, "output": "padded"},
            {"op": "slice", "inputs": ["x"], "args": cut, "output": "cut"},
        ],
        "outputs": ["padded", "cut"],
        "presentation": {"forms": ["pad.axes=overridable", "pad.parameter_type=int32"]},
    }
    (replayed,) = opconform("replay", write("case.json", case), "--target", "freeze.py").results["replays"]
    assert (replayed["result"], "neither executor can be trusted" in replayed["detail"]) == ("unsupported", True)


STATES_THE_SHAPE = """
import onnx

def transform_onnx(model):
    nonzero, *rest = model.graph.node
    shape = onnx.helper.make_node("Constant", [], ["shape"], value_ints=[0, 1])
    reshape = onnx.helper.make_node("Reshape", ["raw", "shape"], nonzero.output, allowzero=1)
    nonzero.output[0] = "raw"
    del model.graph.node[1:], model.graph.value_info[:]
    model.graph.node.extend([shape, reshape, *rest])
    return model
"""


def test_a_transform_is_not_blamed_by_an_executor_that_is_right_only_by_luck(opconform, write):
    """ONNX Runtime gives the NonZero of a scalar a row, which the slice cuts. onnx.reference gets the slice wrong."""
    cut = {"starts": [0, -2], "ends": [0, -2], "axes": [0, 1], "steps": [1, -1]}
    nodes = [
        {"op": "nonzero", "inputs": ["x"], "output": "t"},
        {"op": "slice", "inputs": ["t"], "args": cut, "output": "y"},
    ]
    case = {"format": 1, "inputs": {"x": {"dtype": "float32", "shape": []}}, "nodes": nodes, "outputs": ["y"]}
    ran = opconform("replay", write("case.json", case), "--target", write("state.py", STATES_THE_SHAPE))
    (replayed,) = ran.results["replays"]
    assert (replayed["result"], "neither executor can be trusted" in replayed["detail"]) == ("unsupported", True), ran


JOINS_UNSQUEEZES = """
def transform_onnx(model):
    first, second = model.graph.node
    second.input[0], second.attribute[0].ints[:] = first.input[0], [2, 0]
    del model.graph.node[0], model.graph.value_info[:]
    return model
"""


def test_a_transform_is_not_blamed_for_unsorted_axes_where_only_the_reference_has_the_dtype(opconform, write):
    nodes = [
        {"op": "unsqueeze", "inputs": ["x"], "args": {"axes": [1]}, "output": "t"},
        {"op": "unsqueeze", "inputs": ["t"], "args": {"axes": [0]}, "output": "out"},
    ]
    inputs = {"x": {"dtype": "complex64", "shape": [2]}}
    case = {"format": 1, "inputs": inputs, "nodes": nodes, "outputs": ["out"], "presentation": {"opset": 11}}
    ran = opconform("replay", write("case.json", case), "--target", write("join.py", JOINS_UNSQUEEZES))
    assert ran.results["replays"][0]["result"] == "passed", ran


def test_a_transform_is_not_blamed_for_a_bug_of_the_checker(opconform, write):
    """Shape inference reads a Pad's axes as int64, but only where they are constant."""
    write("freeze.py", FREEZE_FED_AXES)
    pad = {"before": [0], "after": [1], "mode": "constant", "value": 0}
    case = {
        "format": 1,
        "inputs": {"x": {"dtype": "float32", "shape": [1]}},
        "nodes": [{"op": "pad", "inputs": ["x"], "args": pad, "output": "out"}],
        "outputs": ["out"],
        "presentation": {"forms": ["pad.axes=fed", "pad.parameter_type=int32"]},
    }
    (replayed,) = opconform("replay", write("case.json", case), "--target", "freeze.py").results["replays"]
    assert (replayed["result"], "int32 axes" in replayed["detail"]) == ("unsupported", True)


@pytest.mark.parametrize(
    ("edit", "kind", "words"),
    [
        ("graph.node[0].op_type = 'Nowhere'", "refused", "fails the checker"),
        ("graph.node[0].output[0] = graph.output[0].name = 'other'", "refused", "changed the model's outputs"),
        ("graph.input[1].type.tensor_type.shape.dim[0].dim_value = 2", "wrong-shape", "states %x[FLOAT, 2]"),
        ("graph.input.append(graph.input.pop(0))", "refused", "changed the order of the inputs"),
        ("graph.output[0].type.tensor_type.shape.dim[0].dim_value = 7", "wrong-shape", "states %out[FLOAT, 7]"),
        ("graph.output[0].type.tensor_type.elem_type = 7", "wrong-dtype", "for a tensor that is float32[1]"),
    ],
)
def test_a_transform_must_leave_a_valid_model_with_the_same_interface(opconform, write, edit, kind, words):
    # It spares the plainest case, or the op would count as one that it lacks.
    body = f"    graph = model.graph\n    if len(graph.input[0].type.tensor_type.shape.dim) == 1:\n        {edit}\n"
    write("tool.py", f"def transform_onnx(model):\n{body}    return model")
    (finding,) = opconform("replay", write("case.json", where(1.0)), "--target", "tool.py").new
    assert (finding["kind"], words in finding["message"]) == (kind, True), finding


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("def run_onnx(model, feeds): return open(model)", "not even the plainest case of any op"),
        ("def run_onnx(model, feeds): return sesion.run(feeds)", "NameError"),
        ("def run_onnx(model, feeds): return list(feeds.values())[:1]", "check the glue first"),
        ("def run_onnx(model, feeds): return feeds", "should give a list"),
        ("def run_onnx(model): pass", "should be run_onnx(model, feeds)"),
        ("def prepare(model): return model", "should give an object with a method run"),
        ("def transform_onnx(model): return model, True", "should give an onnx.ModelProto, not tuple"),
        ("def compile_torch(module, inputs): return module(*inputs)", "should give a callable, not tuple"),
        ("def run_onnx(model, feeds): pass\ndef transform_onnx(model): pass", "defines both"),
    ],
)
def test_wrong_glue_gives_one_message_and_no_finding(opconform, write, source, words):
    write("glue.py", source)
    ran = opconform("run", "--target", "glue.py", "--op", "transpose", "--op", "concat", *FEW)
    (line,) = ran.err.splitlines()
    assert (ran.status, words in line, "NEW" in ran.out) == (2, True, False), ran


def test_an_op_that_is_always_wrong_is_a_bug_and_not_wrong_glue(opconform, write):
    write("mine.py", REFERENCE + "def run_onnx(m, feeds): return [e * (b'Tile' not in m) for e in evaluate(m, feeds)]")
    ran = opconform("run", "--target", "mine.py,invalid=skip", "--op", "tile", "--dtype", "int32", *FEW)
    assert (ran.status, [each["kind"] for each in ran.new]) == (1, ["wrong-value"]), ran


def test_a_missing_op_or_dtype_gives_a_line_and_a_refused_boundary_is_still_a_finding(opconform, write):
    write(
        "mine.py",
        REFERENCE
        + """
def run_onnx(model, feeds):
    if b"Tile" in model:
        raise KeyError("Tile")
    outputs = evaluate(model, feeds)
    if outputs[0].dtype == np.int16:
        raise TypeError("no such type")
    if not outputs[0].size:
        raise ValueError("nothing to do")
    return outputs
""",
    )
    ran = opconform("run", "--target", "mine.py,invalid=skip", "--op", "tile", "--op", "transpose", *FEW)
    lines = [line.strip() for line in ran.out.splitlines() if "It lacks" in line]
    assert [line.partition(":")[0] for line in lines] == ["It lacks the op tile", "It lacks the dtype int16"], ran
    messages = {each["message"] for each in ran.new}
    assert messages & {"KeyError: 'Tile'", "TypeError: no such type", "ValueError: nothing to do"} == {
        "ValueError: nothing to do"
    }
    assert not ran.cell("tile")["cases"]


def test_hooks_are_not_looked_for_beside_kernels(opconform, write):
    write("both.py", "from numpy import transpose\ndef run_onnx(model, feeds): raise SystemExit")
    ran = opconform("run", "--target", "both.py,invalid=skip", "--op", "transpose", *FEW)
    assert (ran.status, "Its run_onnx is not called" in ran.out) == (0, True), ran


def test_a_module_may_be_an_import_path_in_another_interpreter(opconform, write, reproduce):
    write("Acme/__init__.py", "")
    write("Acme/spoiling.py", WRONG_AT_RANK_3)
    write("Acme/backend.py", BUGGY["run_onnx"].replace(WRONG_AT_RANK_3, "from .spoiling import spoil\n"))
    target = f"Acme.backend@{sys.executable},invalid=skip"
    ran = opconform("run", "--target", target, "--op", "transpose", "--dtype", "int32", *FEW)
    (finding,) = ran.new
    assert ran.fixture(finding)["target"] == {"name": "Acme.backend"}
    assert reproduce(ran.path(finding), target).status == 1
    assert "Acme.nothing fails to import" in opconform("run", "--target", "Acme.nothing").err
    assert "onnxruntime" in opconform("run", "--target", "onnxruntim").err


def test_an_installed_backend_needs_no_glue(opconform, write):
    ran = opconform("replay", write("zero.json", where(-0.0)), "--target", "onnxruntime.backend")
    assert [each["kind"] for each in ran.new] == ["wrong-value"], ran


def test_dtypes_limits_the_data_of_every_op_and_graph(opconform, write, tmp_path):
    write(
        "mine.py",
        "def transpose(x, perm):\n    print(x.dtype, file=open('seen', 'a'))\n    return x.transpose(perm)\n",
    )
    target = "mine.py,invalid=skip,dtypes=Int32 + uint8"
    ran = opconform("run", "--target", target, "--op", "transpose", "--op", "graph", "--seed", 1, "--examples", 150)
    assert ran.status == 0, ran
    assert set((tmp_path / "seen").read_text().split()) == {"int32", "uint8"}
    assert ran.cell("transpose")["compared"] > 130
    assert "unknown dtype 'flaot32'" in opconform("run", "--target", "mine.py,dtypes=flaot32").err


def test_dtypes_makes_no_known_failure_stale(opconform):
    ran = opconform("run", "--target", "onnxruntime,dtypes=float16", "--op", "select_v2", *FEW)
    assert (ran.status, ran.results["stale"]) == (0, []), ran


def test_a_fixture_cannot_name_a_plugin_to_load(opconform, write):
    case = where(1.0) | {"target": {"name": "onnxruntime", "options": {"plugin": "evil.so"}}}
    ran = opconform("replay", write("case.json", case))
    assert (ran.status, "evil" in ran.out + ran.err) == (0, False), ran
    ran = opconform("replay", "case.json", "--target", "onnxruntime,provider=Acme,plugin=missing.so")
    assert (ran.status, "the plugin missing.so does not load" in ran.err) == (2, True), ran


@pytest.mark.parametrize(
    ("message", "spent"),
    [("CUDA error: an illegal memory access was encountered", True), ("CUDA error: invalid argument", False)],
)
def test_an_error_that_poisons_the_device_ends_the_worker(message, spent):
    class Double(Runner):
        def run(self, payload):
            raise Refusal(payload)

    runner = Double({})
    runner.attempt(message)
    assert runner.spent is spent


def test_to_onnx_gives_the_model_that_a_hook_gets(opconform, write, tmp_path):
    write("mine.py", REFERENCE + "def run_onnx(m, f):\n    open('got.onnx', 'wb').write(m)\n    return evaluate(m, f)")
    path = write("case.json", where(1.0, opset=13))
    assert opconform("replay", path, "--target", "mine.py").status == 0
    assert to_onnx(read_case(path)) == onnx.load(tmp_path / "got.onnx")
    onnx.checker.check_model(to_onnx(plain_case("nonzero")), full_check=True)
    with pytest.raises(UnsupportedError):
        to_onnx(single("const_shape", {}, values=(1,)))

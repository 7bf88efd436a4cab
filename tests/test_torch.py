"""The torch target, and what the ExecuTorch adapters say and send without ExecuTorch."""

import runpy
from dataclasses import replace

import pytest

from opconform.cases.dtypes import DType
from opconform.cases.model import PLAIN, Dialect, Presentation, Spelling, Tensor, single
from opconform.cases.ops import BASE_OPS, GRAPH_ONLY_OPS
from opconform.oracles.evaluate import expect, expected_outputs
from opconform.oracles.plain import plain_case
from opconform.targets.adapter import Job
from opconform.targets.executorch.adapter import ExecuTorch
from opconform.targets.executorch_qnn.adapter import Qnn
from opconform.targets.executorch_u55.adapter import EthosU55
from opconform.targets.executorch_xnnpack.adapter import Xnnpack
from opconform.targets.outcomes import Unsupported
from opconform.targets.runner import UnsupportedError
from opconform.targets.torch.adapter import Torch
from opconform.targets.torch.inputs import Inputs
from opconform.targets.torch.lowering import to_function
from opconform.targets.torch.runner import TorchRunner
from opconform.targets.torch.tensors import from_torch, load_function, to_torch
from tests.kernels import case, tensor

CPU = {"device": "cpu"}
OTHER = Presentation(spelling=Spelling.OTHER)
X = {"x": Tensor(DType.FLOAT32, (2, 1, 3))}


def job(case):
    return Job(case, expect(case, Dialect.TORCH, values=False).types(case))


def test_a_bug_in_the_call_that_users_write_shows_and_the_other_spelling_gets_past_it(opconform, write):
    padded = case("pad", {"x": tensor([1], "int64")}, before=[0], after=[1], mode="constant", value=2**53 + 1)
    expanded = case("expand", {"x": tensor([0])}, shape=[-2, 0])
    cases = [padded, expanded, *({**each, "presentation": {"spelling": "other"}} for each in (padded, expanded))]
    files = [write(f"{at}.json", each) for at, each in enumerate(cases)]
    ran = opconform("replay", *files, "--target", "torch", "--no-known")
    assert [row["result"] for row in ran.results["replays"]] == ["wrong-value", "missing-error", "passed", "passed"]


@pytest.mark.parametrize("adapter", [Torch, ExecuTorch, Xnnpack, Qnn, EthosU55])
def test_both_spellings_are_searched(adapter):
    assert set(adapter.scope.spellings) == {Spelling.PLAIN, Spelling.OTHER}


@pytest.mark.parametrize(
    ("given", "call"),
    [
        (single("expand", X, shape=(4, 2, 5, 3)), "x.expand([4, 2, 5, 3])"),
        (single("expand", X, shape=(1, 5, 3)), "broadcast_shapes"),
        (single("expand", X, shape=(5, 3)), "broadcast_shapes"),
        (single("slice", X, starts=(1, 0), ends=(3, 2), axes=(-1, 0), steps=(1, 2)), "x[0:2:2, :, 1:3]"),
        (single("slice", X, starts=(0,), ends=(1,), axes=(3,), steps=(1,)), "aten.slice.Tensor(x, 3, 0, 1, 1)"),
        (single("slice", X, starts=(0, 0), ends=(1, 1), axes=(0, -3), steps=(1, 1)), "aten.slice.Tensor"),
    ],
)
def test_the_usual_call_is_made_wherever_it_can_state_the_case(given, call):
    assert call in to_function(job(given))


@pytest.mark.parametrize(
    ("given", "write"),
    [
        (single("concat", {**X, "y": Tensor(DType.FLOAT32, (2, 2, 3))}, axis=-2), "out[:, 0] = x[:, 0]"),
        (single("pad", X, before=(1, 0, 2), after=(0, 1, 3), mode="constant", value=7.0), "out[:, :, -3:] = 7.0"),
        (
            single("scatter_nd", {**X, "i": Tensor.of([[-1, 0]], DType.INT64), "u": Tensor(DType.FLOAT32, (1, 3))}),
            "out[-1, 0] = u[0]",
        ),
        (single("transpose", X, perm=(2, 0, 1)), "out.permute([1, 2, 0]).copy_(x)"),
        (single("reshape", X, shape=(-1, 2)), "out.view(x.shape).copy_(x)"),
        (single("flatten", X, axis=-1), "[x.shape[0] * x.shape[1], x.shape[2]]"),
        (single("unsqueeze", X, axes=(-1, 0)), "[1, x.shape[0], x.shape[1], x.shape[2], 1]"),
        (single("expand", X, shape=(4, 3)), "out.copy_(x)"),
        (single("add", {**X, "y": Tensor(DType.FLOAT32, (3,))}), "out[1:] += y.expand_as(x)[1:]"),
        (single("mul", {**X, "y": Tensor(DType.FLOAT32, ())}), "out[0] *= y.expand_as(x)[0]"),
    ],
)
def test_a_result_that_is_written_through_views_is_the_same(given, write):
    assigned = replace(given, presentation=Presentation(forms=(f"{given.nodes[0].op}.assigned",)))
    source = to_function(job(assigned))
    assert write in source
    (result,) = load_function(source)(*to_torch(Inputs.of(given)))
    assert from_torch(result) == Tensor.of(*expected_outputs(given, "torch"))


def test_a_missing_kernel_is_left_for_the_harness_to_check():
    payload = Torch(CPU).prepare(job(plain_case("gather_elements", DType.UINT16)))
    outcome = TorchRunner(CPU).attempt(payload)
    assert isinstance(outcome, Unsupported)
    assert "not implemented for 'UInt16'" in outcome.said


@pytest.mark.parametrize(("body", "flaw"), [("x.add(1)", ""), ("x.add_(1)", "it overwrote an input")])
def test_an_overwritten_input_is_noticed(body, flaw):
    payload = f"def forward(x):\n    return ({body},)\n", Inputs(X, {"x": "contiguous"}), 1
    assert TorchRunner(CPU).attempt(payload).flaw == flaw


def test_the_script_notices_an_overwritten_input_too(write):
    added = plain_case("add")
    source = Torch(CPU).reproducer(job(added)).source.replace("torch.add(", "torch.Tensor.add_(")
    run = runpy.run_path(write("script.py", source))["run"]
    with pytest.raises(SystemExit, match="overwrote an input"):
        run({name: each.stored().copy() for name, each in added.inputs.items()})


@pytest.mark.parametrize("shown", [PLAIN, OTHER], ids=["plain", "other"])
@pytest.mark.parametrize("op", [*BASE_OPS, *GRAPH_ONLY_OPS])
def test_every_op_is_described_in_the_words_of_torch(op, shown):
    operators = Torch(CPU).describe(job(plain_case(op, presentation=shown))).operators
    assert operators
    assert all(each.name.startswith(("torch.", "aten::")) and each.link and each.meaning for each in operators)


def test_a_description_holds_the_calls_and_the_device():
    described = Torch({"device": "cuda"}).describe(job(plain_case("select_v2")))
    assert [each.link for each in described.operators] == [
        "https://docs.pytorch.org/docs/stable/generated/torch.where.html"
    ]
    assert "# condition: torch.bool, size [2, 3]" in described.model
    assert "torch.where(condition, x, y)" in described.model
    assert described.facts["Device"] == "cuda"


@pytest.mark.parametrize(
    ("kind", "word"),
    [(ExecuTorch, "no delegate"), (Xnnpack, "Xnnpack"), (Qnn, "QnnPassManager"), (EthosU55, "ethos-u55-128")],
)
def test_executorch_says_how_it_lowered_and_when_it_ran_on_another_torch(kind, word):
    adapter, selected = kind({"compile": "sample"}), job(plain_case("select"))
    assert any(word in fact for fact in adapter.describe(selected).facts.values())
    assert "asks for" not in adapter.note
    adapter.settings |= {"asks_for": "torch==2.15.0"}
    assert adapter.note.endswith("asks for torch==2.15.0, and ran on another torch.")
    assert "torch==2.15.0" in adapter.describe(selected).facts.values()


def test_qnn_is_not_spared_a_pad_for_a_value_that_its_mode_ignores():
    padded = plain_case("pad", DType.INT64)
    (node,) = padded.nodes
    reflected = padded.with_node(replace(node, args={**node.args, "mode": "reflect", "value": 2**40}))
    assert "'reflect'" in Qnn({}).prepare(job(reflected))[0]


def test_qnn_is_spared_only_the_steps_that_eager_torch_miscounts():
    counted, miscounted = (
        job(single("slice", X, starts=(0,), ends=(3,), axes=(2,), steps=(step,))) for step in (2**63 - 3, 2**63 - 2)
    )
    assert Qnn({}).prepare(counted)
    with pytest.raises(UnsupportedError, match="eager torch"):
        Qnn({}).prepare(miscounted)


def test_a_result_promoted_to_a_dtype_that_numpy_lacks_is_no_error(opconform, write):
    inputs = {"condition": tensor([2], "bool"), "x": tensor([], "complex128"), "y": tensor([2], "float16")}
    ran = opconform("replay", write("mixed.json", case("select_v2", inputs)), "--target", "torch")
    assert ([row["result"] for row in ran.results["replays"]], ran.results["errors"]) == (["unspecified"], []), ran

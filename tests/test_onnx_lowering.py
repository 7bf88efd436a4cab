"""The models that targets get, and what a bug report says of them."""

from dataclasses import replace

import onnx
import pytest

from opconform.cases.dtypes import ALL_DTYPES, DType
from opconform.cases.model import Extents, Presentation, Spelling, Tensor, single
from opconform.oracles.evaluate import expect
from opconform.oracles.plain import plain_case
from opconform.strategies.stream import Stream
from opconform.targets.adapter import Job
from opconform.targets.onnx.description import describe_model
from opconform.targets.onnx.importing.nodes import RAISERS
from opconform.targets.onnx.lowering import SEARCHES, to_model
from opconform.targets.onnx.meanings import MEANINGS
from opconform.targets.onnx.operators import OPERATORS
from opconform.targets.onnxruntime.adapter import OnnxRuntime
from opconform.targets.runner import UnsupportedError


def job_of(case):
    return Job(case, expect(case, values=False).types(case))


def model_of(case, **shown):
    return onnx.load_from_string(to_model(job_of(replace(case, presentation=Presentation(**shown)))))


@pytest.mark.parametrize("op", SEARCHES)
def test_the_model_of_a_valid_case_passes_the_full_check(op):
    stream, checked = Stream(op, 7, replace(OnnxRuntime.scope, dtypes=ALL_DTYPES)), 0
    for case in (*stream.chunk(1), *stream.chunk(2)):
        has_unknown_rank = case.presentation.extents is Extents.UNRANKED and case.fed().keys() - case.parameter_names()
        if has_unknown_rank or expect(case, values=False).rule:
            continue
        try:
            model = to_model(job_of(case))
        except UnsupportedError:
            continue
        if "pad.parameter_type=int32" in case.presentation.forms:  # ONNX's inference reads Pad's int32 axes as int64.
            continue
        onnx.checker.check_model(model, full_check=True)
        checked += 1
    assert checked > 200


def test_an_output_states_its_rank_and_leaves_its_extents_to_the_target():
    (output,) = model_of(plain_case("tile")).graph.output
    assert [dim.WhichOneof("value") for dim in output.type.tensor_type.shape.dim] == [None, None]


def test_the_output_of_an_invalid_case_states_no_rank_to_be_refused_for():
    (output,) = model_of(single("unsqueeze", {"x": Tensor(DType.FLOAT32, (2,))}, axes=(0, 0))).graph.output
    assert not output.type.tensor_type.HasField("shape")


@pytest.mark.parametrize(("opset", "ir_version"), [(11, 6), (18, 8), (19, 9), (21, 10)])
def test_a_model_asks_for_no_later_ir_version_than_its_opset_does(opset, ir_version):
    assert model_of(plain_case("tile"), opset=opset).ir_version == ir_version


@pytest.mark.parametrize(("shape", "inputs"), [((4,), 3), ((4, 2), 4)])
def test_slice_leaves_its_axes_out_only_where_they_are_every_axis(shape, inputs):
    case = single("slice", {"x": Tensor(DType.FLOAT32, shape)}, starts=(1,), ends=(3,), axes=(0,), steps=(1,))
    assert len(model_of(case, spelling=Spelling.SHORT).graph.node[0].input) == inputs


def test_a_description_is_in_the_words_of_onnx():
    case = replace(plain_case("select_v2", DType.INT8), presentation=Presentation(opset=18))
    case = case.with_input("y", Tensor.of([[7, 8, -9]], DType.INT8, constant=True))
    description = describe_model(job_of(case), {"Provider": "ours"})
    (operator,) = description.operators
    assert (operator.name, operator.link) == ("Where", "https://onnx.ai/onnx/operators/onnx__Where.html#where-16")
    assert "condition" in operator.meaning
    assert description.facts == {"Opset": "18", "Provider": "ours"}
    (constant,) = onnx.parser.parse_model(description.model).graph.initializer
    assert onnx.numpy_helper.to_array(constant).tolist() == [[7, 8, -9]]


def test_a_description_leaves_a_large_constant_out():
    case = plain_case("transpose").with_input("x", Tensor(DType.FLOAT32, (300, 300), constant=True))
    text = describe_model(job_of(case), {}).model
    assert len(text) < 500
    assert "'x' are left out" in text


def test_every_operator_that_a_model_may_hold_has_a_meaning():
    assert MEANINGS.keys() >= {*RAISERS, *(each.op_type for each in OPERATORS.values())}

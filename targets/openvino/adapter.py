"""OpenVINO: its ONNX frontend and its CPU plugin."""

from collections.abc import Hashable, Sequence
from functools import cache
from itertools import count
from typing import ClassVar

import onnx

from opconform.cases.dtypes import REAL_DTYPES, DType
from opconform.cases.files import original_model
from opconform.cases.model import Case, Extents, Memory, Node, Spelling
from opconform.cases.scope import Scope
from opconform.cases.traits import shaped_by_values
from opconform.targets.adapter import Adapter, Description, Job, Reproducer
from opconform.targets.onnx.description import describe_model
from opconform.targets.onnx.forms import FORMS
from opconform.targets.onnx.lowering import GRAPH_OPS, OPSETS, SEARCHES, dtypes_in_onnx, lower, lower_with_part
from opconform.targets.openvino.payload import CONFIG, Payload, joined, read_together, share_a_model
from opconform.targets.runner import UnsupportedError
from opconform.targets.scripts import standalone

_ELEMENTWISE = ("select_v2", "expand", "full", "trilu", "add", "mul", "equal", "cast")
_RANK_FROM_A_LIST = ("reshape", "expand", "full", "tile")

_SCRIPT = """\
from functools import cache

import openvino as ov
from opconform.targets.openvino.calls import OVERWROTE, Model

@cache
def prepared():
    core = ov.Core()
    return Model(core, core.read_model((HERE / "model.onnx").read_bytes()), {config!r})

def run(inputs):
    outputs = prepared()({feeds}, as_tensors={as_tensors!r})
    if prepared().overwritten:
        raise SystemExit(f"FAILED: {{OVERWROTE}}")
    return outputs
"""
_BATCH_SCRIPT = """\
import openvino as ov
from opconform.targets.openvino.calls import OVERWROTE, Model, side_by_side

def run(inputs):
    # The graphs of all the cases stand side by side in one model. The last one's outputs are checked.
    core = ov.Core()
    models = [core.read_model((HERE / name).read_bytes()) for name in {files!r}]
    model = Model(core, side_by_side(models), {config!r})
    outputs = model({feeds}, as_tensors={as_tensors!r})
    if model.overwritten:
        raise SystemExit(f"FAILED: {{OVERWROTE}}")
    return outputs[-{count}:]
"""


class OpenVino(Adapter):
    name = package = "openvino"
    summary = "OpenVINO's ONNX frontend and CPU plugin"
    runner = "opconform.targets.openvino.runner:OpenVinoRunner"
    tested = "2026.5.1"
    environment: ClassVar = {"OPENVINO_TELEMETRY_OPTOUT": "1"}
    ops = SEARCHES
    scope = Scope(
        dtypes=REAL_DTYPES,
        constants=True,
        fed_parameters=True,
        pad_modes=("constant", "edge", "reflect"),
        opsets=(*OPSETS, 19, 21),
        extents=(Extents.STATIC, Extents.STATIC, Extents.SYMBOLIC, Extents.DYNAMIC),
        spellings=tuple(Spelling),
        # The Python API copies an array that is not compact, so only the first two reach the plugin as they lie.
        memories=(*[Memory.OFFSET, Memory.SHARED] * 2, Memory.CHANNELS_LAST, Memory.STEPPED, Memory.BROADCAST),
        forms=FORMS,
        graph_ops=GRAPH_OPS,
        optional_parameters=True,
        sequences=True,
    )
    # The page "CPU Device" lists the plugin's types under "Supported Model Precision". None has 64 bits.
    relax = ("32-bit",)
    # The specifications of the ops that the frontend maps to give these cases a result: Tile-1 aligns the counts with
    # the axes, and Squeeze-1 and Squeeze-15 pass over an axis whose extent is not 1. Gather-8 gives zeros for an
    # index out of range; GatherElements-6 does not. Gather-8, GatherND-8 and ScatterElementsUpdate-12 take indices of
    # any integer type, and GatherND-8 broadcasts the batch axes. The last two follow from the relaxation.
    waive = (
        "repeats-not-long",
        "repeats-not-short",
        "squeeze-unit-extent",
        "index-in-range:select",
        "index-in-range:gather",
        *(f"index-dtype:{op}" for op in ("gather", "gather_nd", "scatter_elements")),
        "same-batch",
        "nonzero-in-32-bits",
        "range-in-32-bits",
    )
    examples = 1080
    slow = True
    picks = 360
    dear = ("sequence",)
    series_after = 75
    batch = 200
    chunks_at_once = 4

    _numbers = count()

    def dtypes_of(self, op: str) -> tuple[DType, ...]:
        return dtypes_in_onnx(op, self.scope)

    def prepare(self, job: Job) -> Payload:
        return self._payload(job, f"case{next(self._numbers)}_")

    def _payload(self, job: Job, prefix: str) -> Payload:
        case, key = job.case, _batch_key(job)
        lowered, part = (lower(job), b"") if key is None else lower_with_part(job, prefix)
        alone = Payload(*lowered, lowered.key, _as_tensors(case), _has_open_rank(case), key, len(case.outputs))
        return alone._replace(header=_header(case.presentation.opset), part=part, prefix=prefix)

    def batch_key(self, payload: Payload) -> Hashable:
        return payload.batch_key

    def describe(self, job: Job) -> Description:
        called = (
            "an infer request, on ov.Tensor inputs" if _as_tensors(job.case) else "the compiled model, on NumPy arrays"
        )
        facts = {
            "Frontend": "ONNX, through Core.read_model",
            "Device": "CPU",
            "Configuration": ", ".join(f"{key}={value}" for key, value in CONFIG.items()),
            "Called as": called,
        }
        return describe_model(job, facts)

    def reproducer(self, job: Job) -> Reproducer:
        payload = self.prepare(job)
        source = _SCRIPT.format(config=CONFIG, feeds=payload.feeds.source(), as_tensors=payload.tensor_names())
        return Reproducer(standalone(source), {"model.onnx": payload.model})

    def batch_reproducer(self, jobs: Sequence[Job]) -> Reproducer:
        payloads = [self._payload(job, f"case{at}_") for at, job in enumerate(jobs)]
        if not share_a_model(payloads):
            raise UnsupportedError("the cases share no model")
        files = {f"model{at}.onnx": joined(group) for at, group in enumerate(read_together(payloads))}
        source = _BATCH_SCRIPT.format(
            files=list(files),
            config=CONFIG,
            as_tensors=[name for each in payloads for name in each.tensor_names(each.prefix)],
            feeds=" | ".join(each.feeds.source(f"inputs[{at}]", each.prefix) for at, each in enumerate(payloads)),
            count=len(jobs[-1].case.outputs),
        )
        return Reproducer(standalone(source), files)


@cache
def _header(opset: int) -> bytes:
    return bytes(onnx.ModelProto(opset_import=[onnx.helper.make_opsetid("", opset)]).SerializeToString())


def _batch_key(job: Job) -> Hashable:
    """What sends a whole model down another path of the plugin: an open shape, quantization."""
    case = job.case
    if original_model(case) or job.in_sequence:
        return None
    is_static = case.presentation.extents is Extents.STATIC and case.parameter_names().isdisjoint(case.fed())
    is_quantized = any(".quantized=" in form for form in case.presentation.forms)
    # The nodes of one model share their kernels. See the known failure dynamic-elementwise-chain-of-rank-7.
    elementwise = [node.output for node in case.nodes if node.op in _ELEMENTWISE]
    quantized = [*case.inputs, *case.outputs] if is_quantized else []
    ranks = frozenset(job.type_of(name).rank for name in (*elementwise, *quantized))
    needs_own_kernel = not is_static and max(ranks, default=0) >= 7
    return is_static, is_quantized, needs_own_kernel and ranks


def _as_tensors(case: Case) -> bool:
    """Users call the compiled model on arrays. An infer request with `ov.Tensor`s goes round that conversion."""
    return case.presentation.spelling is Spelling.OTHER


def _is_computed(node: Node, case: Case) -> bool:
    """Whether a parameter comes from another node, whose length the model may leave open."""
    return not case.inputs.keys() >= set(node.references().values())


def _with_open_extents(case: Case) -> set[str]:
    """The tensors whose extents the model leaves open. The length of a shape is a rank, so it is not among them."""
    names = set() if case.presentation.extents is Extents.STATIC else case.fed().keys() - case.parameter_names()
    for node in case.nodes:
        if node.op != "shape" and not names.isdisjoint(node.inputs):
            names.update(node.outputs)
    return names | shaped_by_values(case)


def _has_open_rank(case: Case) -> bool:
    """Whether a rank can depend on what is fed, as OpenVINO's ops are specified. Only then does its limit apply."""
    shown = case.presentation
    no_axes = shown.spelling is Spelling.SHORT or not {"axes=omitted", "axes=empty"}.isdisjoint(
        shown.forms_of("squeeze")
    )
    return shown.extents is Extents.UNRANKED or any(
        (node.op in ("squeeze", "unsqueeze", "reduce_sum") and node.references())
        or (node.op == "squeeze" and no_axes)
        or (node.op == "reshape" and shown.extents is not Extents.STATIC and _is_computed(node, case))
        or (node.op in _RANK_FROM_A_LIST and not _with_open_extents(case).isdisjoint(node.references().values()))
        or (node.op == "gather_nd" and node.inputs[1] in _with_open_extents(case))  # So is the length of a tuple.
        for node in case.nodes
    )

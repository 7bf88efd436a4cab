"""LiteRT's interpreter: its builtin kernels, and the XNNPACK delegate that it applies by default."""

import re
from collections.abc import Sequence
from typing import Any

from opconform.cases.dtypes import ALL_DTYPES, INT32_MAX, INT32_MIN, DType
from opconform.cases.model import Dialect, Extents, Shape, Spelling
from opconform.cases.ops import GRAPH, TENSOR_OPS
from opconform.cases.scope import Scope
from opconform.targets.adapter import Adapter, Description, Job, Operator, Reproducer
from opconform.targets.litert.operators import BUILTINS, data_dtype, stated_limits
from opconform.targets.litert.quantization import FORMS, quantization_of
from opconform.targets.runner import UnsupportedError
from opconform.targets.scripts import standalone
from opconform.targets.tensorflow.graph import Graph, Step, input_source, input_text
from opconform.targets.tensorflow.lowering import LOWERINGS, to_graph
from opconform.targets.tensorflow.operators import MEANINGS

_INT32_ONLY = ("Reshape", "StridedSlice", "Sum", "Transpose")
_IN_EVERY_KERNEL = (DType.INT32, DType.INT64, DType.INT8, DType.UINT8, DType.INT16, DType.FLOAT16, DType.BOOL)
_FOR_XNNPACK = (*(DType.FLOAT32,) * 6, *(DType.INT8,) * 3)
"""It takes little but float32, and int8 that is quantized."""
_TENSOR_TYPES = {DType.INT32: 2, DType.INT64: 4}
_OPS = tuple(op for op in LOWERINGS if op not in ("scatter_elements", "scatter_nd", "trilu"))
_ONLY_QUANTIZED = {
    **dict.fromkeys(("AddV2", "Mul"), (DType.INT8, DType.UINT8)),
    **dict.fromkeys(("Sum", "MatMul", "BatchMatMulV2"), (DType.INT8, DType.UINT8, DType.INT16)),
    "Equal": (DType.INT8,),
}
_THREADS = 3

_SCRIPT = """\
import numpy as np
from opconform.targets.litert.calls import build_model, invoke, load

def run(inputs, loaded={{}}):
    types = {types!r}
    operators = [
{operators}    ]
    constants = {{{constants}}}
    feeds = {{{feeds}}}
    outputs, dynamic = {outputs!r}, {dynamic!r}
    model = build_model(types, constants, list(feeds), operators, outputs, dynamic, quantization={quantization!r})
    interpreter = load(model, loaded, xnnpack={xnnpack}, threads={threads})
    results = invoke(interpreter, list(feeds.values()), resize={resize}, copy_empty={copy_empty})
    return [each.view("uint16") if each.dtype.name == "bfloat16" else each for each in results]
"""


class LiteRt(Adapter):
    name = "litert"
    package = "ai-edge-litert"
    summary = "LiteRT's interpreter, with and without XNNPACK"
    runner = "opconform.targets.litert.runner:LiteRtRunner"
    tested = "2.4.1"
    scope = Scope(
        dialect=Dialect.TENSORFLOW,
        dtypes=(*ALL_DTYPES, *_IN_EVERY_KERNEL * 2, *_FOR_XNNPACK),
        constants=True,
        fed_parameters=True,
        pad_modes=("constant", "constant", "constant", "reflect", "reflect", "edge"),
        graph_ops=_OPS,
        optimize=(False, True),
        extents=(Extents.STATIC, Extents.STATIC, Extents.DYNAMIC),
        spellings=tuple(Spelling),
        forms=FORMS,
        threads=True,
        sequences=True,
        optional_parameters=True,
    )
    ops = (*(op for op in _OPS if op in TENSOR_OPS), GRAPH)

    def requirements(self, version: str) -> Sequence[Sequence[str]]:
        return [[f"{self.package}=={version}", "ml_dtypes"]]

    def prepare(self, job: Job) -> Any:
        graph = _graph(job)
        for step in graph.steps:
            _check_dtypes(graph, step)
        operators, dynamic = [_operator(step) for step in graph.steps], _dynamic(job, graph)
        model = graph.inputs, _types(graph, dynamic), operators, graph.outputs, dynamic, quantization_of(job.case)
        key = _script(job, graph) if job.in_sequence else ""  # Calls share an interpreter where their reproducers do.
        return model, key, job.case.presentation.optimize, _threads(job), _copies_empty(job), stated_limits(graph)

    def reproducer(self, job: Job) -> Reproducer:
        return Reproducer(standalone(_script(job, _graph(job))))

    def describe(self, job: Job) -> Description:
        graph, shown = _graph(job), job.case.presentation
        operators = [
            Operator(BUILTINS[op].code, BUILTINS[op].link, f"LiteRT's form of TensorFlow's {op}. {MEANINGS[op]}")
            for op in dict.fromkeys(step.op for step in graph.steps)
        ]
        lines = [input_text(graph, name) for name in graph.inputs]
        for code, inputs, outputs, _, fields in map(_operator, graph.steps):
            arguments = [*inputs, *(f"{key}={value}" for key, value in fields.items())]
            lines.append(f"{', '.join(outputs)} = {code}({', '.join(arguments)})")
        lines.append(f"outputs: {', '.join(graph.outputs)}")
        facts = {
            "Model": "a .tflite flatbuffer written from the schema, with no converter",
            "Interpreter": f"ai_edge_litert.interpreter.Interpreter, num_threads={_threads(job)}",
            "Delegate": "XNNPACK, the default" if shown.optimize else "none (BUILTIN_WITHOUT_DEFAULT_DELEGATES)",
            "Input shapes": "-1 in the model, then resize_tensor_input" if _dynamic(job, graph) else "static",
        }
        if quantization := quantization_of(job.case):
            facts["Quantization"] = "every int8 tensor has scale {} and zero point {}".format(*quantization)
        return Description(operators, "\n".join(lines), facts)


def _graph(job: Job) -> Graph:
    if lacking := [op for op in job.case.ops if op not in _OPS]:
        raise UnsupportedError(f"LiteRT has no {lacking[0]}")
    _, zero_point = quantization_of(job.case) or (None, 0)
    return to_graph(job, _INT32_ONLY, zero_point)


def _script(job: Job, graph: Graph) -> str:
    constants, feeds = (
        ", ".join(
            f"{name!r}: {input_source(graph, name)}" for name, each in graph.inputs.items() if each.constant is kind
        )
        for kind in (True, False)
    )
    dynamic = _dynamic(job, graph)
    return _SCRIPT.format(
        types=_types(graph, dynamic),
        operators="".join(f"        {_operator(step)!r},\n" for step in graph.steps),
        constants=constants,
        feeds=feeds,
        outputs=graph.outputs,
        dynamic=dynamic,
        quantization=quantization_of(job.case),
        xnnpack=job.case.presentation.optimize,
        threads=_threads(job),
        resize=bool(dynamic),
        copy_empty=_copies_empty(job),
    )


def _threads(job: Job) -> int:
    return _THREADS if job.case.presentation.threaded else 1


def _copies_empty(job: Job) -> bool:
    """`get_tensor` raises for some empty outputs. The other spelling does without it, to see the kernel's shape."""
    return job.case.presentation.spelling is not Spelling.OTHER


def _types(graph: Graph, dynamic: Sequence[str]) -> dict[str, tuple[str, Shape]]:
    """As the model states them, with 1 for an extent that it does not know."""
    results = (name for step in graph.steps for name in step.outputs)
    types = {name: graph.types[name] for name in (*graph.inputs, *results)}
    _check_int32(*(extent for tensor in types.values() for extent in tensor.shape))
    return {
        name: (tensor.dtype.value, (1,) * tensor.rank if name in dynamic else tensor.shape)
        for name, tensor in types.items()
    }


def _dynamic(job: Job, graph: Graph) -> list[str]:
    """The case's fed inputs and all that depends on them, unless the presentation states extents."""
    if job.case.presentation.extents is Extents.STATIC:
        return []
    names = [name for name in graph.origins if not graph.inputs[name].constant]
    for step in graph.steps:
        if not set(step.inputs).isdisjoint(names):
            names += step.outputs
    return names


def _operator(step: Step) -> tuple[str, tuple[str, ...], tuple[str, ...], str, dict[str, Any]]:
    builtin = BUILTINS[step.op]
    return builtin.code, step.inputs, step.outputs, builtin.options, _fields(step)


def _fields(step: Step) -> dict[str, Any]:
    """The attributes, as the schema names and numbers them."""
    attributes = step.attributes
    match step.op:
        case "Squeeze":
            _check_int32(*attributes["axis"])
            return {"squeezeDims": attributes["axis"]}
        case "MirrorPad":
            return {"mode": ("REFLECT", "SYMMETRIC").index(attributes["mode"])}
        case "Shape":
            return {"outType": _TENSOR_TYPES[attributes["out_type"]]}
        case "Split" | "SplitV":
            return {"numSplits": attributes["num_split"]}
        case "Cast":
            return {}
    _check_int32(*attributes.values())
    return {re.sub(r"_(.)", lambda part: part[1].upper(), key): value for key, value in attributes.items()}


def _check_dtypes(graph: Graph, step: Step) -> None:
    """Dtypes that the op definitions (see `operators.py`) leave out, and that the kernels name in no message."""
    dtype = data_dtype(graph, step)
    if dtype in _ONLY_QUANTIZED.get(step.op, ()):
        raise UnsupportedError(f"{BUILTINS[step.op].code} takes this dtype only if it is quantized")
    if step.op == "MirrorPad" and dtype is DType.COMPLEX128:
        raise UnsupportedError("LiteRT's kernel does not take this dtype")
    if step.op == "OneHot" and graph.types[step.inputs[0]].dtype is DType.UINT8:
        raise UnsupportedError("ONE_HOT takes no uint8 indices, though TensorFlow's OneHot does")


def _check_int32(*numbers: int) -> None:
    if not all(INT32_MIN <= number <= INT32_MAX for number in numbers):
        raise UnsupportedError("extents and axes are int32 in a LiteRT model")

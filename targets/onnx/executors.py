"""Runs a model that a tool has written, in order to judge the tool. This runs in the worker and in reproducers.

Every executor has bugs of its own. So the tool is at fault only if no executor gets the right result from its model.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpRun

ort = import_module("onnxruntime") if find_spec("onnxruntime") else None


class CannotJudge(Exception):
    """What the executors lack or get wrong says nothing about the model."""


def on_onnxruntime(model: Any, feeds: Mapping[str, Any]) -> Any:
    assert ort
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    return ort.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"]).run(None, feeds)


class Unsqueeze(OpRun):
    """Before opset 13, that of onnx.reference is wrong on unsorted axes, which is how tools join two of them."""

    def _run(self, data: Any, axes: Any) -> tuple[Any]:
        return (np.expand_dims(data, tuple(np.ravel(axes))),)


def on_reference(model: Any, feeds: Mapping[str, Any]) -> Any:
    with np.errstate(all="ignore"):
        return ReferenceEvaluator(model, new_ops=[Unsqueeze]).run(None, dict(feeds))


Shapes = Mapping[str, tuple[int, ...]]
Executor = Callable[[Any, Mapping[str, Any]], Any]
EXECUTORS: Sequence[Executor] = (on_onnxruntime, on_reference) if ort else (on_reference,)


def execute(
    model: Any, feeds: Mapping[str, Any], wanted: Sequence[Any] | None = None, executors: Sequence[Executor] = EXECUTORS
) -> list[Any]:
    """The outputs on the first executor that gives those `wanted`, or else on the first that runs the model."""
    results, errors = [], []
    for executor in executors:
        try:
            outputs = [np.asarray(each) for each in executor(model, feeds)]
        except Exception as error:
            errors.append(error)
            continue
        if wanted is None or are_same(outputs, wanted):
            return outputs
        results.append(outputs)
    if not results and type(errors[0]).__name__ == "NotImplemented":
        raise CannotJudge("ONNX Runtime has no kernel for the model, and onnx.reference does not run it")
    if not results:
        raise RuntimeError(f"the model does not run: {errors[0]}")
    return results[0]


def execute_shared(
    model: Any, feeds: Mapping[str, Any], wanted: Sequence[Any], executors: Sequence[Executor] = EXECUTORS
) -> list[Any]:
    """For a model of several cases, each of which may defeat another executor. So every output is judged by itself."""
    results = []
    for executor in executors:
        with suppress(RuntimeError, CannotJudge):
            results.append(execute(model, feeds, executors=[executor]))
            if are_same(results[-1], wanted):
                return results[-1]
    if len(results) < len(executors) or any(len(outputs) != len(wanted) for outputs in results):
        raise CannotJudge("an executor does not run the cases as one model")
    return [
        next((each for each in given if are_same([each], [right])), given[0])
        for right, *given in zip(wanted, *results, strict=True)
    ]


def witnesses(model: Any, feeds: Mapping[str, Any], wanted: Sequence[Any], shapes: Shapes) -> list[Executor]:
    """The executors that get the model right, and so can speak against a rewrite of it.

    They must give the tensors inside it their true `shapes` too, since a later node may happen to cut a wrong one away.
    """
    found, opened, outputs = [], deepcopy(model), {each.name for each in model.graph.output}
    inner = [name for node in model.graph.node for name in node.output if name in shapes and name not in outputs]
    opened.graph.output.extend(onnx.ValueInfoProto(name=name) for name in inner)
    # ONNX Runtime infers shapes as it loads. Where that wrongly refuses a model, it may refuse any rewrite of it.
    for executor in (on_reference,) if checker_complaint(model) else EXECUTORS:
        with suppress(RuntimeError, CannotJudge):
            results = execute(opened, feeds, executors=[executor])
            given, inside = results[: len(wanted)], results[len(wanted) :]
            if are_same(given, wanted) and [each.shape for each in inside] == [shapes[name] for name in inner]:
                found.append(executor)
    if not found:
        raise CannotJudge("neither executor can be trusted with the untransformed model")
    return found


def are_same(first: Sequence[Any], second: Sequence[Any]) -> bool:
    return list(map(identity_of, first)) == list(map(identity_of, second))


def identity_of(array: Any) -> tuple[object, ...]:
    """Equal for arrays that have the same bits, apart from those that tell one NaN from another."""
    parts = np.ascontiguousarray(array).view(array.real.dtype).ravel()
    is_nan = parts != parts
    return array.dtype.name, array.shape, is_nan.tobytes(), parts[~is_nan].tobytes()


def checker_complaint(model: Any, *, full: bool = True) -> str:
    """Empty if it has none."""
    try:
        onnx.checker.check_model(model, full_check=full)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError, ValueError) as error:
        return str(error).strip() or type(error).__name__
    return ""

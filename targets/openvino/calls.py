"""Compiles and runs a model in OpenVINO."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import openvino as ov

OVERWROTE = "the inference wrote into an input"


def side_by_side(models: Sequence[Any]) -> Any:
    """One model with all of their graphs, which have no name in common."""
    results = [each for model in models for each in model.get_results()]
    return ov.Model(results, [each for model in models for each in model.get_parameters()])


class Model:
    """Compiled once, with one infer request for all of its calls on tensors alone."""

    def __init__(self, core: Any, model: Any, config: Mapping[str, str]) -> None:
        self.compiled = core.compile_model(model, "CPU", config)
        self.request: Any = None
        self.types = {name: port.element_type for port in self.compiled.inputs for name in port.get_names()}
        self.overwritten: list[str] = []

    def __call__(self, feeds: Mapping[str, Any], as_tensors: Collection[str] = ()) -> list[Any]:
        """Those named are given as `ov.Tensor`s. In both directions, bfloat16 travels as its uint16 bits."""
        before = {name: array.tobytes() for name, array in feeds.items()}
        results = self._on_request(feeds) if 0 < len(as_tensors) == len(feeds) else self._on_model(feeds, as_tensors)
        self.overwritten = [name for name, array in feeds.items() if array.tobytes() != before[name]]
        return [
            array.view(np.uint16) if port.element_type == ov.Type.bf16 else array
            for array, port in zip(results, self.compiled.outputs, strict=True)
        ]

    def _type_of(self, name: str) -> Any:
        return self.types[name] if name in self.types else self.compiled.input(name).element_type

    def _on_model(self, feeds: Mapping[str, Any], as_tensors: Collection[str]) -> Any:
        """The plugin reads a compact array where it lies."""
        given = dict(feeds)
        for name, array in feeds.items():
            if name in as_tensors or self._type_of(name) == ov.Type.bf16:
                given[name] = to_tensor(array, self._type_of(name))
        return self.compiled(given).to_tuple()

    def _on_request(self, feeds: Mapping[str, Any]) -> Any:
        request = self.request = self.request or self.compiled.create_infer_request()
        for name, array in feeds.items():
            request.set_tensor(name, to_tensor(array, self._type_of(name)))
        request.infer()
        # A request owns its output tensors, and its next inference may write to them.
        return [tensor.data.copy() for tensor in request.output_tensors]


def to_tensor(array: Any, element_type: Any) -> Any:
    tensor = ov.Tensor(element_type, ov.Shape(array.shape))
    tensor.data.view(array.dtype)[...] = array
    return tensor

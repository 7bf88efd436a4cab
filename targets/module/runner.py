"""Runs a user's function module."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from opconform.cases.arguments import Element
from opconform.cases.buffers import laid_out
from opconform.cases.declaration import Audience
from opconform.cases.dtypes import Array, DType
from opconform.cases.model import Case, Node, Tensor, TensorType
from opconform.cases.ops import GRAPH, OPS, SHAPE_OPS, searchable
from opconform.cases.scope import Scope
from opconform.targets.hooks.running.runner import HAS_BFLOAT16
from opconform.targets.module.calls import OVERWROTE, contents
from opconform.targets.module.guard import guard
from opconform.targets.module.hooks import runner_class, runner_of
from opconform.targets.module.inspection import HOOKS, Offer
from opconform.targets.module.loading import loaded
from opconform.targets.outcomes import Crashed, Decision, OurError, Outcome, Outputs, Refused, Unsupported
from opconform.targets.runner import Ended, Runner, UnavailableError, as_array, as_outcome


class _OwnBytes(bytes):
    """Never shared with a cache, nor interned as short bytes are: native code may write through a read-only array."""


class _OwnTensor(Tensor):
    """Equal to the tensor that it stands for, but its arrays lie on bytes of its own."""

    @cached_property
    def _bytes(self) -> bytes:
        return _OwnBytes(super().to_bytes())

    def to_bytes(self) -> bytes:
        return self._bytes

    def __eq__(self, other: object) -> bool:
        return Tensor(self.dtype, self.shape, self.content, self.constant) == other

    __hash__ = Tensor.__hash__


class ModuleRunner(Runner):
    @staticmethod
    def preload(options: Mapping[str, str]) -> None:
        module = loaded(options)
        with suppress(UnavailableError, ModuleNotFoundError):  # The worker says what is wrong.
            if (defines := Offer(module, options).defines) in HOOKS:
                runner_class(defines)

    @classmethod
    def opened(cls, options: Mapping[str, str]) -> Runner:
        offer = Offer(loaded(options), options)
        return runner_of(offer) if offer.defines in HOOKS else cls(offer)

    def __init__(self, offer: Offer) -> None:
        self.offer = offer
        self.module, self.listed, self.remark = offer.module, offer.listed, offer.remark()
        self.learnt = {"defines": offer.defines, "by_name": " ".join(sorted(offer.by_name))}
        self.decides = offer.defines == "decide"
        self.overwrote = False
        usual = Scope()
        asked = [op for op in offer.listed if OPS[op].audience is Audience.ON_REQUEST and op not in SHAPE_OPS]
        changes: dict[str, Any] = {"optional_parameters": bool(offer.with_optional)}
        if offer.defines == "functions":
            changes["graph_ops"] = tuple(op for op in (*usual.graph_ops, *asked) if op in offer.functions)
            has_graphs = offer.functions.keys() & set(usual.graph_ops) - {"add", "full", "shape", "squeeze"}
            self.ops = [*offer.functions, GRAPH] if has_graphs else list(offer.functions)
        else:
            changes["graph_ops"] = (*usual.graph_ops, *asked)
            changes |= {"constants": True, "layouts": usual.layouts, "offsets": usual.offsets, "memories": ()}
            self.ops = [op for op in searchable() if self.decides or op not in SHAPE_OPS]
        if self.decides:
            changes |= {"invalid": False, "constants": False, "sequences": False}
        self.changes = changes

    def versions(self) -> dict[str, str]:
        return self.offer.versions

    def run(self, payload: tuple[Case, Mapping[str, TensorType]]) -> Outcome:
        case, types = payload
        defines = self.offer.defines
        if reason := self._why_not(case, types):
            return Unsupported(reason)
        if defines == "decide":
            nodes = tuple(replace(node, declared=types[node.output]) for node in case.nodes)
            return self._decide(replace(case, nodes=nodes))
        self.overwrote = False
        try:
            outputs = self._node_by_node(case) if defines == "functions" else self._whole(case)
            self.watch(outputs)
            outcome = as_outcome(outputs)
        except Ended as ended:
            outcome = ended.outcome
        if self.overwrote and isinstance(outcome, Outputs):
            return replace(outcome, flaw=OVERWROTE)
        if self.overwrote and isinstance(outcome, Refused):
            return Crashed(f"{OVERWROTE}, and then refused the call")
        return outcome

    def _why_not(self, case: Case, types: Mapping[str, TensorType]) -> str:
        tensors = (*case.inputs.values(), *types.values())
        if not (HAS_BFLOAT16 or self.decides) and any(each.dtype is DType.BFLOAT16 for each in tensors):
            return "bfloat16 needs ml_dtypes in the module's environment"
        if self.offer.defines == "run" and any(each.is_placed for each in case.inputs.values()):
            return "run(case) lays out its inputs itself"
        for node in case.nodes:
            if len(node.args) > len(OPS[node.op].required) and node.op not in self.offer.with_optional:
                return f"to be given {OPS[node.op]}, the module must take those parameters and list the op in OPS"
        return ""

    def _whole(self, case: Case) -> list[Array]:
        inputs = {
            name: _OwnTensor(each.dtype, each.shape, each.content, each.constant) for name, each in case.inputs.items()
        }
        watched = [tensor.stored() for tensor in inputs.values()]
        outputs = self._call(watched, self.module.run, replace(case, inputs=inputs))
        if isinstance(outputs, Mapping):
            raise Ended(
                OurError(f"{self.offer.name}: run(case) should return a list of arrays, not a mapping", is_usage=True)
            )
        return [as_array(each) for each in (outputs if isinstance(outputs, (list, tuple)) else [outputs])]

    def _decide(self, case: Case) -> Outcome:
        try:
            answer = self._call((), self.module.decide, case)
        except Ended as ended:
            return Decision(False, ended.outcome.message) if isinstance(ended.outcome, Refused) else ended.outcome
        accepted, reason = answer if isinstance(answer, tuple) and len(answer) == 2 else (answer, "")
        if not isinstance(accepted, (bool, np.bool_)):
            return OurError(
                f"{self.offer.name}: decide(case) should return True or (False, reason), not {type(answer).__name__}",
                is_usage=True,
            )
        return Decision(bool(accepted), str(reason or ""))

    def _node_by_node(self, case: Case) -> list[Array]:
        if missing := [op for op in case.ops if op not in self.offer.functions]:
            raise Ended(Unsupported(f"the module has no function {missing[0]}"))
        if misfits := [self.offer.misfits[op] for op in case.ops if op in self.offer.misfits]:
            raise Ended(OurError(misfits[0], is_usage=True))
        arrays = {name: tensor.array() for name, tensor in case.inputs.items()}
        arrays = laid_out(arrays, case.layouts(), case.presentation.offset)
        for node in case.nodes:
            given = self._apply(node, arrays)
            results = given if OPS[node.op].gives_list and isinstance(given, (list, tuple)) else [given]
            if len(results) != len(node.outputs):
                return list(map(as_array, results))
            arrays.update(zip(node.outputs, map(as_array, results), strict=True))
        return [arrays[name] for name in case.outputs]

    def _apply(self, node: Node, arrays: Mapping[str, Array]) -> Any:
        inputs: list[Any] = [arrays[name] for name in node.inputs]
        args = {key: list(arg) if isinstance(arg, tuple) else arg for key, arg in node.args.items()}
        args |= {key: arrays[name].tolist() for key, name in node.references().items()}
        for key in OPS[node.op].keys(Element):
            args[key] = OPS[node.op].data(inputs)[0].dtype.type(args[key])
        watched = [arrays[name] for name in node.inputs]
        if OPS[node.op].variadic:
            inputs = [inputs]
        by_position = [] if node.op in self.offer.by_name else [args.pop(key) for key in OPS[node.op].required]
        return self._call(watched, self.offer.functions[node.op], *inputs, *by_position, **args)

    def _call(self, watched: Sequence[Array], function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        before = contents(watched)
        try:
            with guard(self.offer.refusals, allocates=not self.decides):
                return function(*args, **kwargs)
        finally:
            self.overwrote |= contents(watched) != before

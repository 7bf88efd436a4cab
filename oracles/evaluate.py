"""From a case and a dialect to its expectation."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from opconform.cases.declaration import Declaration, InvalidInputError
from opconform.cases.dtypes import Array, DType
from opconform.cases.model import (
    MAX_ELEMENTS,
    PLAIN,
    Case,
    Dialect,
    GuessedType,
    Node,
    Shape,
    Tensor,
    TensorType,
    as_parameter,
    dtype_of,
)
from opconform.cases.ops import OPS, declaration
from opconform.cases.traits import NodeFacts
from opconform.oracles import implied, opsets
from opconform.oracles.dialects import tensorflow, torch, tosa
from opconform.oracles.references import NoExpectationError, results_of, rule_named
from opconform.oracles.rules import (
    DECLARED_TYPE,
    DECLARED_TYPE_EMPTY,
    PARAMETER_TYPE,
    RESULT_COUNT,
    Agreed,
    BrokenRuleError,
    Rule,
    Rules,
    Stance,
    one_extent,
)

_MAX_VALUE_RANK = 64  # NumPy's own limit.
_CHEAP_ELEMENTS = 2**16


@dataclass(frozen=True)
class _DialectRules(Rules):
    before: Callable[..., None] | None = None
    after: Callable[..., None] | None = None


@cache
def _rules_of(dialect: Dialect, opset: int) -> _DialectRules:
    if dialect is Dialect.ONNX:
        return _DialectRules(opsets.stances_in(opset))
    module = {Dialect.TORCH: torch, Dialect.TOSA: tosa, Dialect.TENSORFLOW: tensorflow}[dialect]
    return _DialectRules(module.STANCES, getattr(module, "before", None), getattr(module, "after", None))


class TooLargeError(NoExpectationError):
    """The case needs more values than we are willing to make."""


@dataclass(frozen=True)
class Agreement:
    """What every reading of the specification asks of one output of an unspecified case, unless it is refused."""

    output: str
    dtype: DType
    shape: Shape | None
    elements: Array | None
    """Flat. Each element of the output is one of these."""

    def __str__(self) -> str:
        result = self.dtype if self.shape is None else TensorType(self.dtype, self.shape)
        made_of = "" if self.elements is None else " made of the input's elements"
        return f"a refusal, or {result}{made_of}"


@dataclass(frozen=True)
class Expectation:
    """These outputs, must be refused, or unspecified."""

    stance: Stance
    rule: Rule | None
    """The rule that the case breaks, if it is not valid."""
    facts: tuple[NodeFacts, ...]
    """Each node, up to and including the first that breaks a rule."""
    values: Mapping[str, Array]
    """The inputs and results that were computed: all of them, if the case is valid and values were asked for."""
    agreement: Agreement | None = None

    def types(self, case: Case) -> dict[str, TensorType]:
        """The result type of every node as a model should state it. From a broken node on, it is a plausible guess."""
        types = self.known_types()
        for node in (node for node in case.nodes if node.output not in types):
            operands = [case.inputs.get(name) or types[name] for name in node.inputs]
            op = declaration(node.op)
            guess = _careless_type(op, operands)
            types |= dict.fromkeys(node.outputs, GuessedType(op.own_dtype(node.args) or guess.dtype, guess.shape))
            if node.declared:
                types[node.output] = node.declared
        return types

    def known_types(self) -> dict[str, TensorType]:
        """The type of each result, up to the first node that breaks a rule."""
        return {
            name: each for facts in self.facts for name, each in zip(facts.node.outputs, facts.results, strict=False)
        }


def _careless_type(op: Declaration, operands: Sequence[TensorType]) -> TensorType:
    """What a kernel that lacks the broken rule's check would compute, so that no other check refuses in its place."""
    if not operands:
        return one_extent(operands)
    return op.careless_type(operands) if op.careless_type else op.data(operands)[0]


def expect(
    case: Case,
    dialect: Dialect = Dialect.ONNX,
    *,
    values: bool = True,
    stances: Mapping[Rule, Stance] | None = None,
    most: int = MAX_ELEMENTS,
) -> Expectation:
    """Judge the case by the dialect's rules, with `stances` laid over them.

    With `values` off, only small tensors are computed, for the parameters and rules that need them, so that a huge
    shape costs nothing. With it on, more than `most` elements in all is a `TooLargeError`, raised before they are made.
    An op that states no result types always needs values.
    """
    if not values and any(declaration(node.op).result_types is None for node in case.nodes):
        values, most = True, MAX_ELEMENTS
    rules = _rules_of(dialect, case.presentation.opset)
    if stances:
        rules = _DialectRules({**rules.stances, **stances}, rules.before, rules.after)
    evaluation = Evaluation(rules, most if values else None)
    evaluation.enter(case.inputs)
    try:
        for node in case.nodes:
            evaluation.step(node)
    except BrokenRuleError as broken:
        agreement = evaluation.agreement(broken, waived=stances or ()) if node.output in case.outputs else None
        return Expectation(broken.stance, broken.rule, tuple(evaluation.facts), evaluation.arrays, agreement)
    return Expectation(Stance.VALID, None, tuple(evaluation.facts), evaluation.arrays)


def expected_outputs(case: Case, dialect: str = "onnx") -> list[Array]:
    """The right outputs of a valid case. For any other, a `ValueError` names the rule that it breaks."""
    expectation = expect(case, Dialect(dialect))
    if expectation.rule:
        raise ValueError(
            f"{expectation.stance.value}: the case breaks {expectation.rule.name}: {expectation.rule.text}"
        )
    return [expectation.values[name] for name in case.outputs]


def _by_reference(
    rules: Rules, op: Declaration, operands: Sequence[TensorType], arrays: Sequence[Array], args: Mapping[str, Any]
) -> Sequence[Array]:
    try:
        implied.check_types(rules, op, operands, args)
        implied.check_values(rules, op, arrays, args)
        if op.value_rules:
            op.value_rules(rules, *op.grouped(arrays), **args)
        return results_of(op, arrays, args)
    except InvalidInputError as invalid:
        rule = rule_named(op, invalid.rule, invalid.text)
        raise BrokenRuleError(rule, rule.stance) from None


class Evaluation:
    """The types and values of a graph so far. With no allowance, only small tensors get values."""

    def __init__(self, rules: _DialectRules, allowance: int | None) -> None:
        self.rules, self.most, self.spent = rules, allowance, 0
        self.types: dict[str, TensorType] = {}
        self.arrays: dict[str, Array] = {}
        self.facts: list[NodeFacts] = []

    @classmethod
    def under(cls, dialect: Dialect) -> "Evaluation":
        return cls(_rules_of(dialect, PLAIN.opset), None)

    def copy(self) -> "Evaluation":
        other = Evaluation(self.rules, self.most)
        other.spent, other.types, other.arrays, other.facts = self.spent, {**self.types}, {**self.arrays}, [*self.facts]
        return other

    def enter(self, inputs: Mapping[str, Tensor]) -> None:
        self.types.update(inputs)
        wanted = [(name, tensor) for name, tensor in inputs.items() if self._afford(name, tensor)]
        self.arrays.update({name: tensor.array() for name, tensor in wanted})

    def step(self, node: Node) -> None:
        """Raises `BrokenRuleError` for a node that is not valid."""
        op, operands, args = declaration(node.op), [self.types[name] for name in node.inputs], node.args
        try:
            args = self._resolve(node)
            results, arrays = self._checked(self.rules, node, operands, args)
        except BrokenRuleError:
            self.facts.append(NodeFacts(node, operands, args, None))
            raise
        self.facts.append(NodeFacts(node, operands, args, results[0], results[1:]))
        self.types.update(zip(node.outputs, results, strict=True))
        if (given := self._arrays_of(node)) is not None and all(map(self._afford, node.outputs, results)):
            self.arrays.update(zip(node.outputs, arrays or results_of(op, given, args), strict=True))

    def _arrays_of(self, node: Node) -> list[Array] | None:
        arrays = [self.arrays[name] for name in node.inputs if name in self.arrays]
        return arrays if len(arrays) == len(node.inputs) else None

    def _checked(
        self, rules: _DialectRules, node: Node, operands: Sequence[TensorType], args: Mapping[str, Any]
    ) -> tuple[Sequence[TensorType], Sequence[Array]]:
        """The types of the node's results; and the results too, if it took them to tell."""
        op, given = declaration(node.op), self._arrays_of(node)
        arrays: Sequence[Array] = ()
        if rules.before:
            rules.before(rules, node.op, operands, args)
        if op.result_types:
            stated = op.result_types(rules, *op.grouped(operands), **args)
            results = (stated,) if isinstance(stated, TensorType) else stated
        elif given is None:
            raise TooLargeError(f"{node.op} needs the values of a tensor too large to compute")
        else:
            arrays = _by_reference(rules, op, operands, given, args)
            results = [TensorType(dtype_of(each), each.shape) for each in arrays]
        rules.require(RESULT_COUNT, len(results) == len(node.outputs))
        if rules.after:
            rules.after(rules, node.op, operands, args, results[0])
        if op.value_rules and op.result_types and given is not None:
            reads_steering = len(op.data(given)) < len(given)  # A rule on data alone may compute the result.
            if self._afford(node.output, results[0], charge=False) or reads_steering:
                op.value_rules(rules, *op.grouped(given), **args)
        if node.declared:
            rule = DECLARED_TYPE if all(tensor.size for tensor in operands) else DECLARED_TYPE_EMPTY
            rules.require(rule, node.declared == results[0])
        return results, arrays

    def agreement(self, broken: BrokenRuleError, waived: Collection[Rule]) -> Agreement | None:
        """What is agreed under each of the rules that the last node breaks, which are found by lifting them in turn."""
        facts, rules, agreed = self.facts[-1], self.rules, broken.rule.agreed
        states_types = declaration(facts.node.op).result_types is not None  # A reference runs only on valid input.
        while broken.stance is Stance.UNSPECIFIED and states_types and broken.rule not in waived and agreed:
            rules = replace(rules, stances={**rules.stances, broken.rule: Stance.VALID})
            try:
                result = self._checked(rules, facts.node, facts.operands, facts.args)[0][0]
            except BrokenRuleError as further:
                broken, agreed = further, agreed & further.rule.agreed
                continue
            data, elements = OPS[facts.node.op].data(facts.node.inputs), None
            if Agreed.ELEMENTS in agreed and all(name in self.arrays for name in data):
                elements = np.concatenate([self.arrays[name].ravel() for name in data])
            return Agreement(
                facts.node.output, result.dtype, result.shape if Agreed.SHAPE in agreed else None, elements
            )
        return None

    def _resolve(self, node: Node) -> Mapping[str, Any]:
        if not (references := node.references()):
            return node.args
        args = dict(node.args)
        for key, name in references.items():
            held = self.types[name]
            rank = OPS[node.op].params[key].rank
            self.rules.require(PARAMETER_TYPE, held.dtype.is_integer and held.rank == rank)
            if name not in self.arrays:
                raise TooLargeError(f"{name}, which holds {node.op}'s {key}, comes from a tensor too large to compute")
            args[key] = as_parameter(self.arrays[name])
        return args

    def _afford(self, name: str, tensor: TensorType, *, charge: bool = True) -> bool:
        """Whether to make the tensor's values."""
        cost = 1
        for extent in tensor.shape:
            cost *= extent or 1  # Kernels, NumPy's too, loop over the other axes of an empty tensor.
        if self.most is None:
            return cost <= _CHEAP_ELEMENTS and len(tensor.shape) <= _MAX_VALUE_RANK
        if len(tensor.shape) > _MAX_VALUE_RANK:
            raise TooLargeError(f"{name} has rank {tensor.rank}; values are made only up to rank {_MAX_VALUE_RANK}")
        if self.spent + cost > self.most:
            raise TooLargeError(f"{name}, {tensor}, takes the case past the limit of {self.most:,} elements")
        self.spent += cost * charge
        return True

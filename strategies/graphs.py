"""Graphs of two to five ops, valid by construction."""

from dataclasses import replace
from typing import Any

from opconform.cases.dtypes import DType
from opconform.cases.fill import Fill, Pattern
from opconform.cases.model import Case, Node, Shape, Tensor, TensorType
from opconform.oracles.evaluate import expect
from opconform.strategies.choices import Choices
from opconform.strategies.dressing import contents, first_opset, presentation_of, scalar_of
from opconform.strategies.recipe import Draft
from opconform.strategies.recipes import RECIPES
from opconform.strategies.shapes import narrowed, small_shape, widened, with_extent

_MOST_NODES = 5
_MOST_ELEMENTS = 20_000
# Sums of our fills are exact in these, so fusing or widening an add cannot change a result.
_EXACT_SUMS = (DType.FLOAT32, DType.FLOAT64, DType.INT32, DType.INT64)
# An op beside itself or its inverse is what optimisers merge or cancel.
_PARTNERS = {
    "squeeze": ("unsqueeze",),
    "unsqueeze": ("squeeze", "expand", "concat"),
    "pad": ("slice",),
    "slice": ("pad", "concat"),
    "concat": ("slice", "select"),
    "expand": ("add", "select_v2", "slice"),
    "tile": ("slice", "reshape"),
    "transpose": ("reshape", "add"),
    "reshape": ("transpose",),
}


def graph_of(choose: Choices) -> Case:
    while True:
        graph = _Graph(choose)
        wanted = choose.pick((2, 2, 3, 2, 3, 4, 5, 3))
        for _ in range(4 * wanted):
            if len(graph.nodes) < wanted:
                graph.grow()
        if len(graph.nodes) >= 2:
            return graph.finish()


class _Graph:
    def __init__(self, choose: Choices) -> None:
        self.choose, scope = choose, choose.scope
        usual = [dtype for dtype in _EXACT_SUMS if dtype in scope.dtypes]
        self.dtype = choose.pick(scope.dtypes if not usual or choose.chance(0.35) else usual)
        self.special = choose.chance(0.15)
        self.inputs: dict[str, Tensor] = {}
        self.nodes: list[Node] = []
        self.types: dict[str, TensorType] = {}
        shape = tuple(small_shape(choose, choose.pick((1, 2, 3, 1, 2, 3, 4, 0, 2, 4, 5, 1)), 200))
        if shape and choose.zero(0.08):
            shape = with_extent(shape, choose.below(len(shape)), 0)
        self.add_input(shape, self.dtype, constant=scope.constants and choose.chance(0.12))

    def add_input(self, given: Shape | Tensor, dtype: DType, *, constant: bool) -> str:
        name = f"x{len(self.inputs)}"
        if not isinstance(given, Tensor):
            given = Tensor(dtype, given, contents(self.choose, len(self.inputs), self.special))
        self.inputs[name] = self.types[name] = replace(given, constant=constant)
        return name

    def grow(self) -> None:
        """Tries to add an op, which mostly reads the latest result and sometimes fans out from an earlier tensor."""
        choose = self.choose
        if self.nodes and not choose.chance(0.25):
            source = self.nodes[-1].output
        else:
            source = choose.pick(["x0", *(node.output for node in self.nodes)])
        op = self.op_after(source)
        saved = dict(self.inputs), list(self.nodes), dict(self.types)
        if not self.apply(op, source):
            self.inputs, self.nodes, self.types = saved

    def op_after(self, source: str) -> str:
        choose, available = self.choose, self.choose.scope.graph_ops
        maker = next((node.op for node in self.nodes if node.output == source), None)
        likely: tuple[str, ...] = ()
        if self.types[source].rank == 0:
            likely = ("add", "full", "add", "full", "select_v2", "expand", "unsqueeze")
        elif self.types[source].rank == 1 and choose.chance(0.5):
            likely = ("select",)
        elif maker:
            likely = (maker, maker, *_PARTNERS.get(maker, ()))
        likely = tuple(op for op in likely if op in available)
        return choose.pick(likely if likely and choose.chance(0.55) else available)

    def apply(self, op: str, source: str) -> bool:
        choose, x = self.choose, self.types[source]
        if op == "shape" and "shape" in choose.scope.graph_ops and choose.chance(0.7):
            return self.through_shape(source)
        draft = self.draft(op, source)
        if draft is None:
            return False
        spots = [name for name, given in draft.inputs.items() if given == x.shape]
        spot = choose.pick(spots) if spots else None
        operands = [source if name == spot else self.operand(given, x.dtype) for name, given in draft.inputs.items()]
        args = dict(draft.args)
        if op == "pad":
            args["value"] = scalar_of(choose, x.dtype, special=self.special)
        return spot is not None and self.add_node(op, operands, args)

    def draft(self, op: str, source: str) -> Draft | None:
        choose, x = self.choose, self.types[source]
        if op == "shape":
            return Draft(op, {"x": x.shape}, {})
        if op == "full":
            shape = tuple(small_shape(choose, choose.pick((1, 2, 0, 3, 1)), 60))
            return Draft(op, {"value": ()}, {"shape": shape}) if x.rank == 0 else None
        if op == "add":
            if x.dtype not in _EXACT_SUMS or self.special:
                return None
            other: Shape | Tensor = narrowed(choose, widened(choose, x.shape))
            if choose.chance(0.15):
                assert isinstance(other, tuple)
                other = Tensor(x.dtype, other, Fill(Pattern.SCATTER))  # Adding zeros is a no-op but for the broadcast.
            return Draft(op, {"x": other, "y": x.shape} if choose.chance(0.5) else {"x": x.shape, "y": other}, {})
        draft = RECIPES[op].using(choose, x.shape)
        if draft and choose.chance(0.3):
            draft = self.echo(draft, source) or draft
        return draft if draft and len(draft.inputs) <= 6 else None

    def echo(self, draft: Draft, source: str) -> Draft | None:
        """With the parameters of an earlier node, or those that undo it. `add_node` drops what does not fit."""
        earlier = [node for node in self.nodes if not node.references() and node.args.keys() == draft.args.keys()]
        if not earlier or len(draft.inputs) > 1:
            return None
        node = self.choose.pick(earlier)
        if node.op == "transpose" and self.choose.chance(0.5):
            return draft.with_args(perm=tuple(node.args["perm"].index(axis) for axis in sorted(node.args["perm"])))
        if draft.op == "reshape" and node.output == source:
            return draft.with_args(shape=self.types[node.inputs[0]].shape)
        return draft.with_args(**node.args)

    def operand(self, given: Shape | Tensor, dtype: DType) -> str:
        """A tensor that the graph already has, or a new input."""
        if not isinstance(given, Tensor):
            alike = [name for name, each in self.types.items() if each.shape == given and each.dtype is dtype]
            if alike and self.choose.chance(0.4):
                return self.choose.pick(alike)
        return self.add_input(given, dtype, constant=self.choose.scope.constants and self.choose.chance(0.45))

    def through_shape(self, source: str) -> bool:
        """Reshapes, expands or fills to the shape of some tensor, perhaps with that shape edited on the way."""
        choose, x, available = self.choose, self.types[source], self.choose.scope.graph_ops
        op = choose.pick(("full", "expand") if x.rank == 0 else ("reshape", "expand", "reshape"))
        if op == "reshape":
            like = choose.pick([name for name, each in self.types.items() if each.size == x.size])
        else:
            like = self.operand(widened(choose, x.shape), x.dtype)
        if op not in available or not self.add_node("shape", [like], {}):
            return False
        shape = self.nodes[-1].output
        if "concat" in available and choose.chance(0.25):
            one = self.add_input(Tensor.of([1], DType.INT64), DType.INT64, constant=choose.scope.constants)
            self.add_node("concat", [one, shape], {"axis": 0})
        elif "slice" in available and op != "reshape" and choose.chance(0.2):
            self.add_node("slice", [shape], {"starts": (-1,), "ends": (9,), "axes": (0,), "steps": (1,)})
        return self.add_node(op, [source], {"shape": self.nodes[-1].output})

    def add_node(self, op: str, operands: list[str], args: dict[str, Any]) -> bool:
        node = Node(op, tuple(operands), args, f"t{len(self.nodes)}")
        case = Case(self.inputs, (*self.nodes, node), (node.output,))
        result = expect(case, self.choose.scope.dialect, values=False).facts[-1].result
        if result is None or len(case.nodes) > _MOST_NODES or result.rank > 8:
            return False
        if Tensor(result.dtype, tuple(extent or 1 for extent in result.shape)).size > _MOST_ELEMENTS:
            return False
        self.nodes.append(node)
        self.types[node.output] = result
        return True

    def finish(self) -> Case:
        """Every result that nothing reads is an output, and now and then one that something does."""
        read = {name for node in self.nodes for name in node.operands()}
        outputs = tuple(node.output for node in self.nodes if node.output not in read or self.choose.chance(0.1))
        opset = max(first_opset(node, self.types[node.output].dtype) for node in self.nodes)
        return Case(self.inputs, tuple(self.nodes), outputs, presentation_of(self.choose, opset)).pruned()

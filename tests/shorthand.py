"""Short ways to write a case."""

from dataclasses import replace

from opconform.cases.dtypes import DType
from opconform.cases.fill import Fill
from opconform.cases.model import Case, Extents, Memory, Node, Presentation, Tensor
from opconform.cases.ops import OPS


def t(*shape, dtype="float32", seed=0):
    return Tensor(DType(dtype), shape, Fill(seed=seed))


def of(values, dtype="int64"):
    return Tensor.of(values, DType(dtype))


def mask(*shape):
    return t(*shape, dtype="bool")


def const(tensor):
    return replace(tensor, constant=True)


def n(op, *operands, **args):
    """A node, whose operands are tensors, nodes, or `(node, which result)`."""
    return {"op": op, "operands": operands, "args": args}


def case(*outputs, forms="", **shown):
    inputs, nodes, names = {}, [], {}

    def name_of(item):
        if isinstance(item, tuple):
            name_of(item[0])
            return names[id(item[0])][item[1]]
        if id(item) not in names and isinstance(item, Tensor):
            names[id(item)] = [f"x{len(inputs)}"]
            inputs[f"x{len(inputs)}"] = item
        elif id(item) not in names:
            operands = tuple(map(name_of, item["operands"]))
            args = {key: name_of(arg) if isinstance(arg, Tensor | dict) else arg for key, arg in item["args"].items()}
            names[id(item)] = [f"n{len(nodes)}_{at}" for at in range(OPS[item["op"]].result_count(args))]
            nodes.append(Node(item["op"], operands, args, "").with_outputs(names[id(item)]))
        return names[id(item)][0]

    results = tuple(map(name_of, outputs))
    return Case(inputs, tuple(nodes), results, Presentation(**{"optimize": True, **shown}, forms=tuple(forms.split())))


def calls(*nodes, **shown):
    *earlier, last = (case(node, **shown) for node in nodes)
    return replace(last, earlier_calls=tuple(earlier))


def lying(tensor, memory):
    return replace(tensor, memory=Memory(memory))


def int8(*shape):
    return t(*shape, dtype="int8")


def turned(x, *perm):
    return n("transpose", x, perm=perm)


def cut(x, start, end, axis=0):
    starts, ends = (each if isinstance(each, Tensor) else (each,) for each in (start, end))
    return n("slice", x, starts=starts, ends=ends, axes=(axis,), steps=(1,))


def pad(x, before, after, value=0):
    return n("pad", x, before=before, after=after, mode="constant", value=value)


def extent(x, axis):
    return n("unsqueeze", n("gather", n("shape", x), const(of(axis)), axis=0), axes=(0,))


def hot(indices, off=0):
    return n("one_hot", of(indices), of([off, 1], "float32"), depth=3, axis=-1)


def arange(*bounds):
    return n("arange", *map(of, bounds))


def rejoined(axis):
    parts = n("split", t(4, 2), sizes=(2, 2), axis=0)
    return n("concat", (parts, 0), (parts, 1), axis=axis)


def shuffled(channels):
    blocks = n("reshape", t(1, 4 * channels, 2, 2), shape=(1, channels, 2, 2, 2, 2))
    return n("reshape", turned(blocks, 0, 1, 4, 2, 5, 3), shape=(1, channels, 4, 4))


def repeated(heads):
    return n("reshape", n("expand", n("unsqueeze", t(heads, 3), axes=(1,)), shape=(heads, 2, 3)), shape=(2 * heads, 3))


X, SUM = t(2, 3), n("add", t(2, 3), t(2, 3, seed=1))
ROW, ROWS, IMAGE = t(1, 3, seed=2), t(2, 3, seed=3), t(1, 8, 2, 2)
SCALE, LOWEST = t(1, 8, 1, 1), of([-128, 5], "int8")
DYNAMIC = {"extents": Extents.DYNAMIC}

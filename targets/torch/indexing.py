"""The torch calls for the ops that read or write elements by position."""

from opconform.cases.dtypes import DType
from opconform.targets.runner import UnsupportedError
from opconform.targets.torch.writing import (
    Call,
    Lowering,
    function,
    in_usual_dtypes,
    method,
    operator,
    subscript,
    taking,
    with_out,
)

_MOST_UNBOUND = 64


def _unbind(call: Call) -> str | None:
    if call.shape[call.axis("dim")] > _MOST_UNBOUND:
        return None
    return f"torch.unbind({call.x}, {call.arg('dim')})[{call.arg('index')}]"


def _where(call: Call) -> str:
    return function("where", *call.tensors)


def _masked_fill(call: Call) -> str | None:
    condition, x, y = call.tensors
    if not call.types[1].rank:
        return method("masked_fill", y, condition, x)
    return None if call.types[2].rank else method("masked_fill", x, f"~{condition}", y)


def _take_along_dim(call: Call) -> str | None:
    """It would stretch indices that are smaller than the data."""
    indices = call.types[1]
    same = all(at == call.axis() or extent == call.shape[at] for at, extent in enumerate(indices.shape))
    if not same or indices.dtype is not DType.INT64:
        return None
    return function("take_along_dim", *call.tensors, call.arg("axis"))


def _counts_from_the_front(call: Call) -> bool:
    """Whether no index is negative. Only a subscript and `take` allow one."""
    indices = call.given[1]
    return indices is not None and bool((indices.stored() >= 0).all())


def _index_select(call: Call) -> str | None:
    if call.types[1].rank != 1 or not _counts_from_the_front(call):
        return None
    return function("index_select", call.x, call.arg("axis"), call.tensors[1])


def _embedding(call: Call) -> str | None:
    if (call.rank, call.axis()) != (2, 0) or not _counts_from_the_front(call):
        return None
    return function("nn.functional.embedding", call.tensors[1], call.x)


def _take(call: Call) -> str | None:
    return function("take", *call.tensors) if call.rank == 1 and call.types[1].dtype is DType.INT64 else None


def _coordinates(call: Call, batch_dims: int = 0) -> str:
    """A tuple with a tensor for each indexed axis, from indices whose last axis holds the coordinates."""
    name, shape = call.tensors[1], call.types[1].shape
    if not 0 <= batch_dims < len(shape) or not shape[-1] or shape[:batch_dims] != call.shape[:batch_dims]:
        raise UnsupportedError("a subscript cannot state bad batch axes, or a position that has no coordinates")
    batches = [
        f"torch.arange({extent}, device={name}.device).view({[extent] + [1] * (len(shape) - 2 - at)})"
        for at, extent in enumerate(shape[:batch_dims])
    ]
    return f"({', '.join(batches)}, *{name}.unbind(-1))" if batches else f"{name}.unbind(-1)"


def _assigned(call: Call) -> str:
    call.afterwards.append(f"{call.output}[{_coordinates(call)}] = {call.tensors[2]}")
    return f"{call.x}.clone()"


def _index_copy(call: Call) -> str | None:
    _, indices, updates = call.tensors
    if call.types[1].shape[1:] != (1,) or call.types[1].dtype is not DType.INT64 or not _counts_from_the_front(call):
        return None
    return function("index_copy", call.x, "0", f"{indices}[:, 0]", updates)


def _one_hot(call: Call) -> str:
    """It takes only int64, and gives 0 and 1, which then pick from the values."""
    if call.types[1].shape != (2,):
        raise UnsupportedError("torch's one_hot takes no values, so it cannot be given bad ones")
    dtype = call.types[0].dtype
    indices = f"{call.x}.long()" if dtype.is_integer and dtype is not DType.INT64 else call.x
    hot = function("nn.functional.one_hot", indices, call.arg("depth"))
    return f"{call.tensors[1]}[{hot}.movedim(-1, {call.arg('axis')})]"


def _nonzero(call: Call) -> str:
    return (None if call.as_users_write else _nonzero_as_tuple(call)) or f"torch.nonzero({call.x}).T"


def _nonzero_as_tuple(call: Call) -> str | None:
    return f"torch.stack(torch.nonzero({call.x}, as_tuple=True))" if call.rank else None


def _nonzero_into(call: Call) -> str:
    return f"torch.nonzero({call.x}, out=torch.empty(0, dtype=torch.int64, device={call.x}.device)).T"


LOWERINGS = {
    "select": operator("select", taking("dim", "index"), view=True).also(
        {"indexing": lambda call: subscript(call.x, {call.axis("dim"): call.arg("index")}), "unbind": _unbind}
    ),
    "select_v2": Lowering(
        _where,
        {"method": lambda call: method("where", call.tensors[1], call.x, call.tensors[2]), **with_out(_where)},
    ).also({"masked_fill": in_usual_dtypes(_masked_fill)}),
    "gather_elements": operator("gather", lambda call: [call.arg("axis"), call.tensors[1]], out=True).also(
        {"take_along_dim": _take_along_dim}
    ),
    "gather": Lowering(lambda call: subscript(call.x, {call.axis(): call.tensors[1]})).also(
        {
            "index_select": in_usual_dtypes(_index_select),
            "embedding": _embedding,
            "take": in_usual_dtypes(_take),
            **with_out(in_usual_dtypes(_index_select)),
        }
    ),
    "gather_nd": Lowering(lambda call: f"{call.x}[{_coordinates(call, call.known('batch_dims'))}]"),
    "scatter_elements": operator(
        "scatter", lambda call: [call.arg("axis"), *call.tensors[1:]], out=True, in_place=True
    ),
    "scatter_nd": operator("index_put", lambda call: [_coordinates(call), call.tensors[2]], in_place=True).also(
        {"indexing": _assigned, "index_copy": _index_copy, **with_out(_index_copy)}
    ),
    "trilu": operator(lambda call: "triu" if call.known("upper") else "tril", taking("k"), out=True, in_place=True),
    "one_hot": Lowering(_one_hot),
    "nonzero": Lowering(
        _nonzero,
        {
            "method": lambda call: f"{call.x}.nonzero().T",
            "argwhere": lambda call: f"torch.argwhere({call.x}).T",
            "as_tuple": _nonzero_as_tuple,
            "out=empty": _nonzero_into,
        },
    ),
}

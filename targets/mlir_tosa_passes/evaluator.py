"""A NumPy model of TOSA, for a function that MLIR has printed in its generic syntax.

It is no target. It tells what a function computes after the passes, and is trusted only where it gets the function
right before them.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import ml_dtypes
import numpy as np

DTYPES = {
    "i1": bool,
    "index": "int64",
    "f16": "float16",
    "bf16": ml_dtypes.bfloat16,
    "f32": "float32",
    "f64": "float64",
}
OPERATION = re.compile(r'(?:(%\w+) = )?"([\w.]+)"\((.*?)\)(?: <\{(.*)\}>)? : \(.*\) -> (.*)')


def gathered(values: Any, indices: Any) -> Any:
    return np.take_along_axis(values, indices[..., None], 1)


def scattered(values: Any, indices: Any, updates: Any) -> Any:
    result = values.copy()
    np.put_along_axis(result, indices[..., None], updates, 1)
    return result


def padded(x: Any, padding: Any, value: Any) -> Any:
    pairs = padding.reshape(-1, 2)
    result = np.full(np.add(x.shape, pairs.sum(1)), value.reshape(()), x.dtype)
    result[window(pairs[:, 0], x.shape)] = x
    return result


def window(start: Sequence[int], size: Sequence[int]) -> tuple[slice, ...]:
    return tuple(slice(first, first + extent) for first, extent in zip(start, size, strict=True))


def wide(x: Any) -> Any:
    return x.astype(np.int64 if x.dtype.kind in "biu" else np.float64)


KERNELS: Mapping[str, Callable[..., Any]] = {
    "tosa.identity": lambda x: x,
    "tensor.cast": lambda x: x,
    "tosa.cast": lambda x: x,
    "tosa.select": np.where,
    "tosa.logical_not": np.logical_not,
    "tosa.reshape": np.reshape,
    "tosa.transpose": lambda x, perms: x.transpose(perms),
    "tosa.reverse": lambda x, axis: np.flip(x, axis),
    "tosa.tile": np.tile,
    "tosa.concat": lambda *parts, axis: np.concatenate(parts, axis[0]),
    "tosa.slice": lambda x, start, size: x[window(start, size)],
    "tosa.pad": padded,
    "tosa.gather": gathered,
    "tosa.scatter": scattered,
    "tosa.add": np.add,
    "tosa.mul": lambda x, y, shift: wide(x) * wide(y),
    "tosa.equal": np.equal,
    "tosa.reduce_sum": lambda x, axis: wide(x).sum(axis[0], keepdims=True),
    "tosa.matmul": lambda x, y, *zero_points: wide(x) @ wide(y),
    "tosa.dim": lambda x, axis: [x.shape[axis[0]]],
    "tosa.concat_shape": lambda *parts: np.concatenate(parts),
}


def evaluate(function: str, arguments: Sequence[Any]) -> list[Any]:
    """It raises `NotImplementedError` for an op that it does not know."""
    values = {f"%arg{at}": each for at, each in enumerate(arguments)}
    for result, op, listed, attributes, stated in OPERATION.findall(function):
        operands = [values[name] for name in re.findall(r"%\w+", listed)]
        if op == "func.return":
            return operands
        dtype, shape = type_of(stated)
        if op in ("tosa.const", "tosa.const_shape"):
            array = constant(attributes, dtype, shape)
        elif op in KERNELS:
            with np.errstate(all="ignore"):
                array = np.asarray(KERNELS[op](*operands, **numbers_in(attributes))).astype(dtype)
        else:
            raise NotImplementedError(f"the evaluator has no {op}")
        if array.shape != shape:
            raise ValueError(f"{op} gives the shape {list(array.shape)}, and states {stated}")
        values[result] = array
    raise ValueError("the function does not return")


def type_of(text: str) -> tuple[Any, tuple[int, ...]]:
    if length := re.fullmatch(r"!tosa\.shape<(\d+)>", text):
        return np.dtype(np.int64), (int(length[1]),)
    extents, element = re.findall(r"tensor<((?:\d+x)*)(.*)>", text)[0]
    dtype = DTYPES.get(element) or element.replace("i", "int")
    return np.dtype(dtype), tuple(map(int, re.findall(r"\d+", extents)))


def numbers_in(attributes: str) -> dict[str, tuple[int, ...]]:
    found = re.findall(r"(axis|perms) = (?:array<i32:?([^>]*)>|(\d+))", attributes)
    return {key: tuple(map(int, re.findall(r"\d+", several or one))) for key, several, one in found}


def constant(attributes: str, dtype: Any, shape: tuple[int, ...]) -> Any:
    words = re.findall(r"[\w.+-]+", re.findall(r"dense<(.*?)>", attributes)[0])
    elements = np.array([element(word, dtype) for word in words], dtype)
    return np.broadcast_to(elements, shape or (1,)).reshape(shape) if len(words) == 1 else elements.reshape(shape)


def element(word: str, dtype: Any) -> Any:
    if word.startswith("0x"):  # The bits of a float.
        return np.array(int(word, 16), f"u{dtype.itemsize}").view(dtype)[()]
    if dtype.kind == "b":
        return word == "true"
    return int(word) if dtype.kind in "iu" else float(word)

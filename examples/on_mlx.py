"""MLX: opconform run --target examples/on_mlx.py@venv/bin/python,invalid=skip"""

import mlx.core as mx
import numpy as np

__version__ = mx.__version__


def _array(x):
    if x.dtype.name in ("complex128", "bfloat16"):
        raise NotImplementedError(f"{x.dtype} does not pass between NumPy and MLX")
    return mx.array(x, dtype=mx.float64 if x.dtype == np.float64 else None)  # Or float64 is narrowed.


def select_v2(condition, x, y):
    return np.array(mx.where(_array(condition), _array(x), _array(y)))


def transpose(x, perm):
    return np.array(mx.transpose(_array(x), perm))


def tile(x, repeats):
    return np.array(mx.tile(_array(x), repeats))


def concat(tensors, axis):
    return np.array(mx.concatenate([_array(each) for each in tensors], axis))

"""JAX, under `jit`: opconform run --target examples/on_jax.py@venv/bin/python,invalid=skip"""

from functools import partial

import jax
import jax.numpy as jnp

__version__ = jax.__version__
jax.config.update("jax_enable_x64", True)  # Or every 64-bit dtype is narrowed.

# Nothing is compiled at import: workers are forks of this process, and a fork after the first `jit` hangs.
select_v2 = jax.jit(jnp.where)


def gather_elements(data, indices, axis):
    cropped = data[tuple(slice(None if at == axis % data.ndim else n) for at, n in enumerate(indices.shape))]
    return jax.jit(partial(jnp.take_along_axis, axis=axis))(cropped, indices)


def transpose(x, perm):
    return jax.jit(partial(jnp.transpose, axes=perm))(x)


def concat(tensors, axis):
    return jax.jit(partial(jnp.concatenate, axis=axis))(tensors)

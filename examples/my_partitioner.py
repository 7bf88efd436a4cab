"""A partitioner for the accelerator of `npu_limits.toml`. It sees shapes and dtypes, never values."""

from opconform import Case


def decide(case: Case) -> bool | tuple[bool, str]:
    (node,) = case.nodes
    tensors = [*(case.inputs[name] for name in node.inputs), node.declared]
    if node.declared.dtype not in ("int8", "int16"):
        return False, "the dtype is not supported"
    if max(each.rank for each in tensors) > 4:
        return False, "the rank is too high"
    if any(extent > 2**12 for each in tensors for extent in each.shape):
        return False, "an extent is too long"
    if node.declared.size > 65536:
        return False, "too many output elements"
    if len(node.inputs) > 16:
        return False, "too many operands"
    return True

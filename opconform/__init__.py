"""Property-based conformance tests for select, gather and shape ops. `docs/api.md` lists the public API.

Workers import this package in the implementation's own environment, so it imports nothing until it is asked to.
"""

import os
from importlib import import_module
from typing import Any

__version__ = "0.1.0"

_PUBLIC = {
    "Adapter": "targets.adapter",
    "Case": "cases.model",
    "DType": "cases.dtypes",
    "Dialect": "cases.model",
    "Job": "targets.adapter",
    "Node": "cases.model",
    "Option": "targets.adapter",
    "Refusal": "targets.runner",
    "Reproducer": "targets.adapter",
    "Runner": "targets.runner",
    "Scope": "cases.scope",
    "Tensor": "cases.model",
    "UnsupportedError": "targets.runner",
    **dict.fromkeys(
        ("Axes", "Axis", "Choice", "Condition", "Data", "Element", "Index", "Indices", "Int", "NewShape", "PerAxis"),
        "cases.arguments",
    ),
    **dict.fromkeys(("Extents", "Layout", "Memory", "Presentation", "Spelling", "TensorType"), "cases.model"),
    **dict.fromkeys(("Fill", "Pattern"), "cases.fill"),
    "InvalidInputError": "cases.declaration",
    "op": "cases.declaring",
    **dict.fromkeys(("broadcast_triples", "cases_of", "shapes"), "strategies.public"),
    "check": "checking",
    "to_onnx": "lowering",
    "expected_outputs": "oracles.evaluate",
    "read_case": "cases.files",
    "write_case": "cases.files",
}
__all__ = list(_PUBLIC)

# In a checkout the subpackages stand beside this folder, and `python -m` finds this folder before the installed one.
_here = os.path.dirname(os.path.realpath(__file__))
_checkout = os.path.dirname(_here)
if os.path.isfile(os.path.join(_checkout, "oracles", "evaluate.py")):
    __path__[:] = [_here, _checkout]


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_PUBLIC[name]}"), name)

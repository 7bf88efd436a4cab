"""Finds the library of an execution provider that is a plugin."""

import pkgutil
from importlib import import_module

_PREFIX = "onnxruntime_ep_"
"""As ONNX Runtime's guide to packaging a plugin names its Python packages."""


def plugin_package(provider: str) -> str:
    """The installed package that has the provider. Empty if there is none."""
    names = (each.name for each in pkgutil.iter_modules() if each.name.startswith(_PREFIX))
    return next((name for name in names if provider in import_module(name).get_ep_names()), "")

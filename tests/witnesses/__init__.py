"""For each double of `benchmarks/production/`, a case on which it is wrong and an everyday one."""

from importlib import import_module
from pkgutil import iter_modules

_MODULES = [import_module(f"{__name__}.{each.name}") for each in iter_modules(__path__)]
CASES = {name: cases for module in _MODULES for name, cases in module.CASES.items()}

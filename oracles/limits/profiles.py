"""The limit profiles that ship with the suite, by the name that `limits=` takes."""

from importlib import import_module

from opconform.oracles.limits.model import Profile

_MODULES = {
    "cann-aicpu": "select_v2",
    "tensorflow": "select_v2",
    "ethos-u55": "ethos_u55",
    "tosa-8k": "tosa",
    "tosa-none": "tosa",
}
NAMES = tuple(_MODULES)


def built_in(name: str) -> Profile:
    profiles: tuple[Profile, ...] = import_module(f"{__package__}.{_MODULES[name]}").PROFILES
    return next(profile for profile in profiles if profile.name == name)

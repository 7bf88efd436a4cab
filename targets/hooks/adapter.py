"""What the adapters of all hooks share."""

from opconform.targets.adapter import Adapter
from opconform.targets.scripts import standalone


class HookAdapter(Adapter):
    hook: str
    """The name of the function."""
    calls: str
    """The module of ours that defines it."""

    def script(self, source: str) -> str:
        """The source of a reproducer, from one that calls the hook and does not say where that comes from."""
        return standalone(f"from {self.calls} import {self.hook}\n{source}")

"""What the two targets from the `tosa-tools` package share, their environment included."""

from collections.abc import Mapping
from typing import ClassVar

from opconform.targets.adapter import Adapter, Option
from opconform.targets.lowering.tosa import OPS


class TosaAdapter(Adapter):
    package = "tosa-tools"
    tested = "2026.11.0"
    options: ClassVar = {"level": Option("8k", "the TOSA level to check against", ("8k", "none"))}
    ops = OPS

    def __init__(self, options: Mapping[str, str]) -> None:
        super().__init__(options)
        self.limits = f"tosa-{options['level']}"

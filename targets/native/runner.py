"""Runs cases on a shared library of native kernels."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from opconform.cases.dtypes import DType
from opconform.cases.model import Tensor
from opconform.targets.native.calls import OK, UNSUPPORTED, Buffer, InterfaceError, Library, Request, StrayWriteError
from opconform.targets.native.features import Feature, ops_of, scope_changes
from opconform.targets.outcomes import Crashed, Outcome, Outputs, Refused, Unsupported
from opconform.targets.runner import Runner, UnavailableError


class Payload(NamedTuple):
    request: Request
    """Its buffers still lack their elements."""
    tensors: Mapping[str, Tensor]
    in_sequence: bool


class NativeRunner(Runner):
    def __init__(self, options: Mapping[str, str]) -> None:
        self.path = Path(options["path"])
        if not self.path.is_file():
            raise UnavailableError(f"{self.path} is not a file; build the library, or correct its path")
        try:
            self.library = Library(str(self.path))
        except InterfaceError as error:
            raise UnavailableError(f"{self.path} {error}") from error
        features = Feature(self.library.features & sum(Feature))
        self.changes, self.learnt = scope_changes(features), {"features": str(features.value)}
        self.ops = self.listed = [op for op in ops_of(features) if self.library.kernel(op)]
        if not self.ops:
            raise UnavailableError(
                f"{self.path} has no kernels; make opconform_create return a handle for an op such as select_v2"
            )

    def versions(self) -> dict[str, str]:
        return {self.path.name: "sha256:" + hashlib.sha256(self.path.read_bytes()).hexdigest()[:12]}

    def run(self, payload: Payload) -> Outcome:
        request, tensors, in_sequence = payload
        buffers = {name: value._replace(data=tensors[name].to_bytes()) for name, value in request.buffers.items()}
        kept: list[Buffer] | None = self.once("buffers", list) if in_sequence else None
        try:
            reply = self.library.call(request._replace(buffers=buffers), kept)
        except MemoryError:  # Ours, not the kernel's.
            return Unsupported("there is no room for its buffers")
        except StrayWriteError as error:
            self.spent = True
            return Crashed(str(error))
        if reply.status == OK:
            self.watch([kept[-1].body] if kept else [])
            output = request.output
            return Outputs((Tensor(DType(output.dtype), output.shape, reply.data),), flaw=reply.flaw)
        if reply.status == UNSUPPORTED:
            return Unsupported(reply.message or "the library gives no reason")
        return Refused(reply.message)

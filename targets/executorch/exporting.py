"""What the ExecuTorch runners share: exporting any number of cases as one program."""

import gc
import logging
import re
import traceback
import warnings
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from importlib import metadata
from typing import Any, NamedTuple

import sympy
import torch
from executorch.exir import to_edge
from packaging.requirements import Requirement

from opconform.cases.model import Tensor
from opconform.targets.executorch.extents import export_with_open_extents
from opconform.targets.executorch.payload import Payload
from opconform.targets.outcomes import Outcome, Outputs
from opconform.targets.runner import DeclinedError, Refusal, Runner, UnsupportedError, refusals, root_of
from opconform.targets.torch.calls import to_bits
from opconform.targets.torch.exporting import code_on_demand, decline_at_limits, first_error, spare_bookkeeping
from opconform.targets.torch.model import Model
from opconform.targets.torch.tensors import from_torch, load_function, to_torch

Loaded = tuple[Callable[[Sequence[Any]], Sequence[Any]], Sequence[bool] | None]
"""What runs a program on its fed inputs and, where there is a delegate, whether it has a part in each output."""

_NO_TORCH_KERNEL = re.compile(r"\"\w+\" not implemented for '\w+'")
_STRIDE_OVERFLOW = re.compile(r"as_strided\(\): argument 'stride'.*Overflow|Storage size calculation overflowed")


@contextmanager
def tracing() -> Iterator[None]:
    """What torch.export cannot trace never reaches ExecuTorch, and a finding must say so."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        decline_at_limits(error)
        said = f"torch.export fails, before any of ExecuTorch runs: {first_error(error)}"
        raise DeclinedError(f"torch.export cannot trace it ({type(error).__name__})", said) from error


@contextmanager
def root_refusals() -> Iterator[None]:
    """Like `refusals`, but goes by the first error, which pass managers wrap in a list of every pass that ran."""
    try:
        with refusals():
            yield
    except Refusal as refusal:
        message = first_error(refusal)
        if missing := _NO_TORCH_KERNEL.search(message):
            raise DeclinedError(
                f"torch's {missing[0]}", f"torch lacks a kernel that ExecuTorch calls: {message}"
            ) from None
        if _STRIDE_OVERFLOW.search(message):
            message = f"torch's own strides overflow, in a pass of ExecuTorch: {message}"
        raise Refusal(message) from root_of(refusal)


def torch_mismatch() -> dict[str, str]:
    """For `Runner.learnt`: the torch that the release asks for, if that is not the one loaded."""
    for requirement in map(Requirement, metadata.requires("executorch") or ()):
        if requirement.name == "torch" and not requirement.specifier.contains(torch.__version__, prereleases=True):
            return {"asks_for": f"torch{requirement.specifier}"}
    return {}


def loaded_versions(*others: str) -> dict[str, str]:
    return {"executorch": metadata.version("executorch"), "torch": str(torch.__version__)} | {
        name: metadata.version(name) for name in others
    }


class _Program(NamedTuple):
    loaded: Loaded
    in_torch: Any
    """With open extents, the exported program as a module, which checks its inputs."""

    def takes(self, model: Model) -> bool:
        """Whether the sizes meet all that torch.export assumed of them.

        Its checks let an extent of 0 or 1 pass, though it took each to be at least 2, as in `x[:2]` having two rows.
        """
        try:
            self.in_torch(*model.fed)  # A hook checks the bounds, and an interpreter passes it by.
            _ShapeCheck(self.in_torch).run(*model.fed)
        except (AssertionError, RuntimeError, IndexError, ZeroDivisionError):
            return False
        return True


class _ShapeCheck(torch.fx.Interpreter):  # type: ignore[misc]
    """Raises where a tensor lacks the shape that its node states. A symbol is the extent at which it is first met."""

    def __init__(self, module: Any) -> None:
        super().__init__(module)
        self._extents: dict[Any, int] = {}

    def run_node(self, node: Any) -> Any:
        value = super().run_node(node)
        if isinstance(stated := node.meta.get("val"), torch.Tensor):
            for formula, extent in zip(map(sympy.sympify, stated.shape), value.shape, strict=True):
                if formula.is_Symbol:
                    self._extents.setdefault(formula, extent)
                if formula.xreplace(self._extents) != extent:
                    raise RuntimeError(f"{formula} is not {extent}")
        return value


@dataclass
class _FirstCall:
    """Of a sequence with open extents. Its program serves the later calls."""

    key: Hashable
    shapes: Sequence[Any]
    program: _Program | None = None


class ExportingRunner(Runner):
    """Lowering costs far more per program than per node, so a batch is one program."""

    def __init__(self, options: Mapping[str, str]) -> None:
        self.learnt = torch_mismatch()

    def versions(self) -> dict[str, str]:
        return loaded_versions()

    def load(self, program: Any) -> Loaded:
        raise NotImplementedError

    def refusals(self) -> AbstractContextManager[None]:
        """Stands around loading a program and running it."""
        return root_refusals()

    def run(self, payload: Payload) -> Outcome:
        model, key = _model([payload]), _program_key(payload)
        call = _FirstCall(key, [each.shape for each in model.fed])
        first = self.once("first call", lambda: call) if payload.has_open_extents else call
        if (first.key, first.shapes) == (call.key, call.shapes):
            with self.refusals():
                first.program = self.once(key, lambda: self._program(payload, model))
        elif first.program is None:
            raise UnsupportedError("a later call has no program to run, since that of the first was refused")
        elif first.key != key or not first.program.takes(model):
            raise UnsupportedError("a later call does not fit the program that torch.export made from the first")
        return self._outcomes(first.program.loaded, [payload], model)[0]

    def _program(self, payload: Payload, model: Model) -> _Program:
        exported = _export(model, has_open_extents=payload.has_open_extents)
        in_torch = exported.module() if payload.has_open_extents else None
        try:
            with code_on_demand() if self.is_in_series else nullcontext():
                return _Program(self.load(exported), in_torch)
        except Exception as error:
            # Every lowering starts with this step of torch.export, so a failure in it is not ExecuTorch's.
            if _came_through(error, "run_decompositions"):
                with tracing():
                    _export(_model([payload]), has_open_extents=payload.has_open_extents).run_decompositions({})
            raise

    def run_batch(self, payloads: Sequence[Payload]) -> list[Outcome]:
        if not all(isinstance(payload, Payload) and not payload.has_open_extents for payload in payloads):
            return super().run_batch(payloads)
        model = _model(payloads)
        with code_on_demand():
            with self.refusals():
                loaded = self.load(_export(model))
            return self._outcomes(loaded, payloads, model)

    def _outcomes(self, loaded: Loaded, payloads: Sequence[Payload], model: Model) -> list[Outcome]:
        execute, delegated = loaded
        with self.refusals():
            outputs = execute(model.fed)
        outcomes: list[Outcome] = []
        start = 0
        for count in (payload.outputs for payload in payloads):
            own = slice(start, start + count)
            tensors = tuple(from_torch(output) for output in outputs[own])
            outcomes.append(Outputs(tensors, None if delegated is None else any(delegated[own])))
            start += count
        self.watch([to_bits(output) for output in outputs])
        return outcomes


def _came_through(error: BaseException | None, function: str) -> bool:
    while error:
        if any(frame.f_code.co_name == function for frame, _ in traceback.walk_tb(error.__traceback__)):
            return True
        error = error.__context__
    return False


def _program_key(payload: Payload) -> Hashable:
    """All that an exported program depends on: not the values of what is fed."""

    def baked(tensor: Tensor) -> Hashable:
        if tensor.constant:
            return tensor
        return (tensor.dtype, tensor.rank) if payload.has_open_extents else tensor.type

    return payload.source, *map(baked, payload.inputs.tensors.values()), *payload.inputs.layouts.values()


def _model(payloads: Sequence[Payload]) -> Model:
    calls = []
    for source, inputs, *_ in payloads:
        constant = [tensor.constant for tensor in inputs.tensors.values()]
        calls.append((load_function(source), list(zip(to_torch(inputs), constant, strict=True))))
    return Model(calls)


def _export(model: Model, *, has_open_extents: bool = False) -> Any:
    """The program takes each input's memory order from its example."""
    with tracing():
        return export_with_open_extents(model) if has_open_extents else torch.export.export(model, model.fed)


def warm_up() -> None:
    """Call it last in a runner's module, so that no forked worker pays for torch's lazy imports."""
    warnings.simplefilter("ignore")  # A refusal's message is what was logged, and these would come first in it.
    logging.disable(logging.WARNING)  # Deprecation notices, which every finding would quote.
    logging.getLogger("torch._subclasses.fake_tensor").disabled = True  # It logs each error that it raises, at length.
    spare_bookkeeping()
    to_edge(torch.export.export(torch.nn.Flatten(0), (torch.empty(2, 2),)))
    gc.freeze()

"""MLIR's passes that canonicalise and fold TOSA."""

import shlex
from collections.abc import Hashable
from pathlib import Path

from opconform.cases.model import Dialect
from opconform.cases.ops import GRAPH, SHAPE_OPS
from opconform.cases.scope import Scope
from opconform.targets.adapter import Adapter, Description, Job, Reproducer
from opconform.targets.mlir_tosa_passes.calls import CANONICALIZE, FOLD
from opconform.targets.mlir_tosa_passes.runner import Payload
from opconform.targets.scripts import standalone
from opconform.targets.tosa.lowering import DTYPES, GRAPH_OPS, OPS, to_program
from opconform.targets.tosa.mlir import to_mlir
from opconform.targets.tosa.program import Program, need
from opconform.targets.tosa.tools import operators_of

_SCRIPT = """\
from opconform.targets.hooks.running.calls import as_bits, typed
from opconform.targets.mlir_tosa_passes.calls import first_error, rewrite
from opconform.targets.mlir_tosa_passes.evaluator import evaluate


def run(inputs):
    done = rewrite({program!r}, {passes!r}, [(HERE / "case.mlir").read_text()])
    if done.returncode:
        raise SystemExit(f"FAILED: exit code {{done.returncode}} {{first_error(done)}}")
    print("After the passes:", done.stdout[:4000], sep="\\n")
    given = typed(inputs, bfloat16={bfloat16!r})
    return as_bits(evaluate(done.stdout, [given[name] for name in {names!r}]))
"""


class TosaPasses(Adapter):
    name = "mlir-tosa-passes"
    summary = "MLIR's canonicalisation and folding of TOSA"
    runner = "opconform.targets.mlir_tosa_passes.runner:PassesRunner"
    takes_program = True
    control = "the function without the passes"
    note = "What the passes leave is evaluated with a NumPy model of TOSA."
    # A function cannot return a shape value, so only tensors show what a pass did.
    ops = tuple(op for op in OPS if op not in SHAPE_OPS)
    scope = Scope(
        dialect=Dialect.TOSA,
        dtypes=DTYPES,
        invalid=False,
        constants=True,
        folds=True,
        optimize=(False, True),
        pad_modes=("constant",),
        graph_ops=GRAPH_OPS,
    )
    examples = 500
    batch = 64
    batches_refusals = True

    def examples_of(self, op: str) -> int:
        """Most cases are graphs, which is where a rewrite finds its patterns."""
        return self.examples * (24 if op == GRAPH else 1)

    def prepare(self, job: Job) -> Payload:
        program = _program(job)
        passes = FOLD if job.case.presentation.optimize else CANONICALIZE
        return Payload(to_mlir(program), [job.case.inputs[name] for name in program.inputs], tuple(passes))

    def as_control(self, payload: Payload) -> Payload:
        return payload._replace(passes=())

    def batch_key(self, payload: Payload) -> Hashable:
        return payload.passes

    def reproducer(self, job: Job) -> Reproducer:
        module, _, passes = self.prepare(job)
        source = _SCRIPT.format(
            program=self.settings["program"],
            passes=list(passes),
            bfloat16=[name for name, tensor in job.case.inputs.items() if tensor.dtype == "bfloat16"],
            names=list(_program(job).inputs),
        )
        return Reproducer(standalone(source), {"case.mlir": module.encode()})

    def describe(self, job: Job) -> Description:
        module, _, passes = self.prepare(job)
        command = shlex.join([Path(self.settings["program"]).name, "case.mlir", *passes])
        return Description(operators_of(_program(job)), module, {"Command": command})


def _program(job: Job) -> Program:
    program = to_program(job, constants=True)
    need(all(value and not value.is_shape for value in program.outputs), "a function cannot return a shape value")
    values = (*program.inputs.values(), *(each.result for each in program.operations if each.result))
    need(all(value.dtype in DTYPES for value in values), "TOSA does not have the dtype")
    return program

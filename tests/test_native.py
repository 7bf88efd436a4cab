import importlib.util
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from opconform.cases.dtypes import DType
from opconform.cases.model import Presentation, Tensor, single
from opconform.cases.ops import BASE_OPS, OPS
from opconform.oracles.evaluate import expect
from opconform.oracles.limits.model import Answer
from opconform.oracles.limits.profiles import built_in
from opconform.targets.adapter import Job
from opconform.targets.native.adapter import NativeLibrary
from opconform.targets.native.calls import POISONS
from opconform.targets.native.features import MORE_OPS
from opconform.targets.native.runner import NativeRunner
from opconform.targets.outcomes import Crashed, Refused, Unsupported
from opconform.targets.runner import UnavailableError, UnsupportedError

_spec = importlib.util.spec_from_file_location(
    "faulty_kernels", Path(__file__).parents[1] / "benchmarks/faulty_kernels.py"
)
kernels = sys.modules[_spec.name] = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(kernels)

SEARCH = ("--op", "select_v2", "--seed", 1, "--no-known", "--no-regressions")
PRELUDE = '#include <stdio.h>\n#include <string.h>\n#include "opconform.h"\n'
VERSION = "uint32_t opconform_interface_version(void) { return OPCONFORM_INTERFACE_VERSION; }\n"
CREATE = "void *opconform_create(const char *op) { static int handle; return &handle; }\n"
RUN = "int32_t opconform_run(void *kernel, const OpconformCall *call) { char *out = call->output->data; %s }\n"


def select_v2(shape, dtype=DType.FLOAT32):
    return single("select_v2", {"c": Tensor(DType.BOOL, shape), "x": Tensor(dtype, shape), "y": Tensor(dtype, ())})


def request_for(case):
    return NativeLibrary({}).prepare(Job(case, expect(case).types(case)))


@pytest.fixture
def runner_of(tmp_path):
    """A runner, in this process, of a library that has every op, each with the given body."""

    def make(body):
        library = kernels.compile_library(PRELUDE + VERSION + CREATE + RUN % body, tmp_path / "libprobe.so")
        return NativeRunner({"path": str(library)})

    return make


@pytest.mark.parametrize(
    ("profile", "shape", "dtype", "answer"),
    [
        ("cann-aicpu", (1,) * 8, DType.COMPLEX128, Answer.ACCEPT),
        ("cann-aicpu", (1,) * 9, DType.FLOAT32, Answer.REJECT),
        ("cann-aicpu", (0,) + (1,) * 8, DType.FLOAT32, Answer.EITHER),
        ("cann-aicpu", (0,), DType.BFLOAT16, Answer.REJECT),
        ("tensorflow", (1,) * 8, DType.BFLOAT16, Answer.ACCEPT),
        ("tensorflow", (1,) * 9, DType.FLOAT32, Answer.REJECT),
        ("tensorflow", (0,) + (1,) * 8, DType.FLOAT32, Answer.EITHER),
    ],
)
def test_profiles_answer_on_both_sides_of_each_limit(profile, shape, dtype, answer):
    assert built_in(profile).rule_on(expect(select_v2(shape, dtype)).facts).answer is answer


def test_the_example_is_clean(opconform, tmp_path):
    library = kernels.build(None, tmp_path)
    ran = opconform("run", "--target", f"{library.name},limits=cann-aicpu", *SEARCH, "--examples", 1000)
    assert (ran.status, ran.findings) == (0, []), ran
    cell = ran.cell("select_v2")
    assert cell["cases"] == 1000
    assert all(cell["traits"][trait] for trait in ("unaligned", "declared", "invalid", "zero-extent"))


@pytest.mark.parametrize("fault", sorted(kernels.FAULTS.keys() - {"keeps-stale-state", "skips-checks-when-empty"}))
def test_each_faulty_build_is_caught(fault, opconform, tmp_path):
    target = f"{kernels.build(fault, tmp_path)},limits=cann-aicpu"
    ran = opconform("run", "--target", target, *SEARCH, "--examples", 750, "--fail-fast")
    assert ran.status == 1, ran
    assert ran.new[0]["kind"] in kernels.FAULTS[fault].kinds, ran


def test_stale_state_is_kept_with_the_case_that_left_it(opconform, reproduce, tmp_path):
    library = kernels.build("keeps-stale-state", tmp_path)
    ran = opconform("run", "--target", f"{library},limits=cann-aicpu", *SEARCH, "--examples", 250, "--fail-fast")
    finding = ran.new[0]
    assert finding["kind"] in kernels.FAULTS["keeps-stale-state"].kinds
    assert len(ran.fixture(finding)["preceded_by"]) == 1
    script = reproduce(ran.path(finding), str(library))
    assert ("Segmentation fault" if finding["kind"] == "crash" else "FAILED") in script.err, script
    os.replace(kernels.build(None, tmp_path), library)
    assert subprocess.run([sys.executable, script.folder / "reproduce.py"]).returncode == 0


def test_a_reproducer_does_not_take_an_overrun_for_a_refusal(reproduce, write, tmp_path):
    node = {"op": "select_v2", "inputs": ["c", "x", "x"], "output": "out", "declared": {"dtype": "int8", "shape": [2]}}
    inputs = {"c": {"dtype": "bool", "shape": [3]}, "x": {"dtype": "int8", "shape": [3]}}
    case = write("case.json", {"format": 1, "inputs": inputs, "nodes": [node], "outputs": ["out"]})
    library = kernels.compile_library(PRELUDE + VERSION + CREATE + RUN % "out[2] = 0; return 1;", tmp_path / "liba.so")
    script = reproduce(case, str(library))
    assert (script.status, script.err.strip()) == (1, "FAILED: the kernel wrote past the end of the output")


def test_the_rule_about_empty_inputs_can_be_waived(opconform, tmp_path):
    target = f"{kernels.build('skips-checks-when-empty', tmp_path)},limits=cann-aicpu"
    strict = opconform("run", "--target", target, *SEARCH, "--examples", 750)
    assert [finding["kind"] for finding in strict.new] == ["missing-error"], strict
    assert "broadcast-empty" in strict.new[0]["message"]
    waived = opconform("run", "--target", f"{target},waive=broadcast-empty", *SEARCH, "--examples", 750)
    assert waived.status == 0, waived


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("out[12] = 0; return 0;", "past the end of the output"),
        (f"out[12] = {POISONS[0]}; return 0;", "past the end of the output"),
        ("out[-1] = 0; return OPCONFORM_REFUSED;", "before the start of the output"),
        ("memcpy(out, call->inputs[1].data, 16); return 0;", "past the end of the output"),
        ("((char *)call->inputs[1].data)[0] ^= 1; return 0;", "into an input"),
        ("((char *)call->inputs[2].data)[4] = 0; return 0;", "past the end of an input"),
    ],
)
def test_a_stray_write_is_a_crash_that_spends_the_worker(body, cause, runner_of):
    runner = runner_of(body)
    assert runner.attempt(request_for(select_v2((3,)))) == Crashed(f"the kernel wrote {cause}")
    assert runner.spent


@pytest.mark.parametrize(
    ("body", "flaw"),
    [
        (f"out[0] = {POISONS[0]}; return 0;", ""),
        ("return 0;", "unwritten"),
        ("static char calls; out[0] = calls++; return 0;", "other values"),
        ("static char calls; out[0] = 0; return calls++;", "refuses the same call"),
    ],
)
def test_an_unwritten_element_shows_even_where_the_poison_is_right(body, flaw, runner_of):
    poison = Tensor.of([POISONS[0]], DType.UINT8)
    outcome = runner_of(body).attempt(request_for(single("reshape", {"x": poison}, shape=(1,))))
    assert flaw in outcome.flaw
    assert bool(flaw) == bool(outcome.flaw)


def test_statuses_and_messages_come_through(runner_of):
    runner = runner_of('strcpy(call->message, "no \\xff"); return call->output->ndim;')
    outcomes = [runner.attempt(request_for(select_v2((1,) * rank))) for rank in (1, 2, 3)]
    assert outcomes == [Refused("no \ufffd"), Unsupported("no \ufffd"), Refused("no \ufffd")]


def test_tensors_and_parameters_arrive_as_the_header_says(runner_of):
    runner = runner_of("""
        const OpconformTensor *x = call->inputs, *p = call->parameters;
        snprintf(call->message, call->message_size, "%zu %zu | %d %d %d | %d,%d | %d %d | %d %d,%d %d %g",
            call->input_count, call->parameter_count, x->dtype.code == OPCONFORM_FLOAT, x->dtype.bits,
            x->device.device_type,
            (int)x->strides[0], (int)x->strides[1], (int)((uintptr_t)x->data % 256), (int)((uintptr_t)out % 256),
            p[1].ndim, (int)((int64_t *)p[1].data)[0], (int)((int64_t *)p[1].data)[1],
            *(int64_t *)p[2].data == OPCONFORM_PAD_WRAP, *(float *)p[3].data);
        return OPCONFORM_REFUSED;""")
    case = single("pad", {"x": Tensor(DType.FLOAT32, (2, 3))}, before=(0, 0), after=(1, -2), mode="wrap", value=1.5)
    request = request_for(replace(case, presentation=Presentation(offset=3)))
    assert runner.attempt(request) == Refused("1 4 | 1 32 1 | 3,1 | 12 12 | 1 1,-2 1 1.5")


def test_the_header_lists_every_op_with_its_parameters_in_order():
    rows = [line.split() for line in (kernels.INCLUDE / "opconform.h").read_text().splitlines()]
    table = {row[1]: [word.strip(",[]") for word in row[2:]] for row in rows if row[1:] and row[1] in OPS}
    assert list(table) == [*BASE_OPS, *MORE_OPS]
    for op, words in table.items():
        assert words[len(words) - len(OPS[op].params) :] == list(OPS[op].params)


def test_a_large_tensor_is_guarded_too(runner_of):
    runner = runner_of("memset(out, 0, 4 * 5000 + 1); return 0;")
    assert isinstance(runner.attempt(request_for(select_v2((5000,)))), Crashed)
    assert np.all(runner.attempt(request_for(select_v2((5001,)))).tensors[0].array()[:5000] == 0)


def test_a_graph_is_unsupported():
    with pytest.raises(UnsupportedError, match="one tensor op"):
        request_for(single("shape", {"x": Tensor(DType.FLOAT32, (2,))}))


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (CREATE + RUN % "return 0;", "does not export opconform_interface_version"),
        (VERSION + CREATE, "does not export opconform_run"),
        (VERSION.replace("OPCONFORM_INTERFACE_VERSION", "2"), "has interface version 2, not 1"),
        (VERSION + CREATE.replace("&handle", "NULL") + RUN % "return 0;", "has no kernels"),
    ],
)
def test_a_library_that_breaks_the_interface_is_unavailable(source, cause, tmp_path):
    library = kernels.compile_library(PRELUDE + source, tmp_path / "libbad.so")
    with pytest.raises(UnavailableError, match=cause):
        NativeRunner({"path": str(library)})


def test_a_missing_or_broken_file_gives_its_cause_and_exit_2(opconform, write):
    write("libtext.so", "not a library")
    ran = opconform("run", "--target", "libtext.so", *SEARCH)
    assert (ran.status, "libtext.so does not load" in ran.out + ran.err) == (2, True), ran
    ran = opconform("run", "--target", "libabsent.so", *SEARCH)
    assert (ran.status, "libabsent.so" in ran.out + ran.err, "Traceback" in ran.out + ran.err) == (2, True, False), ran


@pytest.mark.parametrize("ours_first", [True, False])
def test_the_header_matches_the_real_dlpack_and_stands_beside_it(ours_first, tmp_path):
    dlpack = Path(importlib.util.find_spec("torch").origin).parent / "include" / "ATen" / "dlpack.h"
    includes = ['#include "opconform.h"\n', f'#include "{dlpack}"\n'][:: 1 if ours_first else -1]
    fields = "data device.device_type device.device_id ndim dtype.code dtype.bits dtype.lanes shape strides byte_offset"
    claims = [
        "sizeof(OpconformTensor) == sizeof(DLTensor)",
        *(f"offsetof(OpconformTensor, {field}) == offsetof(DLTensor, {field})" for field in fields.split()),
        *(
            f"(int)OPCONFORM_{kind.upper()} == kDL{kind}"
            for kind in ("Int", "UInt", "Float", "Bfloat", "Complex", "Bool")
        ),
    ]
    source = "".join([*includes, *(f'_Static_assert({claim}, "");\n' for claim in claims)])
    assert kernels.compile_library(source, tmp_path / "libboth.so").exists()


@pytest.mark.parametrize(
    ("feature", "sign"),
    [
        ("OPCONFORM_STRIDED", "x->ndim == 1 && x->shape[0] > 1 && x->strides[0] != 1"),
        ("OPCONFORM_MISALIGNED", "x->dtype.bits == 32 && (uintptr_t)x->data % 4"),
        ("OPCONFORM_NULL_IF_EMPTY", "!x->data"),
    ],
)
def test_a_library_meets_strides_misalignment_and_null_only_if_it_opts_in(opconform, tmp_path, feature, sign):
    source = (Path(__file__).parents[1] / "examples/native/select_v2.c").read_text()
    source = source.replace(
        "  plan(kernel, in", f"  const OpconformTensor *x = &in[X];\n  if ({sign}) abort();\n  plan(kernel, in"
    )
    (features,) = (line for line in source.splitlines() if "opconform_features" in line)
    for stated, kinds in (("", set()), (f"uint32_t opconform_features(void) {{ return {feature}; }}", {"crash"})):
        library = kernels.compile_library(source.replace(features, stated), tmp_path / f"lib{len(kinds)}.so")
        ran = opconform(
            "run", "--target", f"{library.name},limits=cann-aicpu", *SEARCH, "--examples", 750, "--fail-fast"
        )
        assert {each["kind"] for each in ran.findings} == kinds, ran

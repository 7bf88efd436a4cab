import hashlib
import json
from dataclasses import replace
from pathlib import Path

import jsonschema
import numpy as np
import pytest

from opconform import Case, DType, Tensor, expected_outputs, read_case, write_case
from opconform.cases.buffers import lay_out
from opconform.cases.errors import InputError
from opconform.cases.files import Fixture, fingerprint, fixture_text, parse_fixture
from opconform.cases.fill import Fill, Pattern, fill_bytes, special_values
from opconform.cases.model import Extents, Layout, Spelling, single
from opconform.cases.ops import searchable
from opconform.cases.schema import schema_text
from opconform.cases.scope import Scope
from opconform.oracles.evaluate import TooLargeError, expect
from opconform.strategies.stream import Stream
from tests.kernels import case, tensor, transpose

ROOT = Path(__file__).parent.parent
SCHEMA = json.loads((ROOT / "cases" / "case.schema.json").read_text())
EVERYTHING = Scope(
    constants=True,
    fed_parameters=True,
    declared=True,
    opsets=(11, 21),
    optimize=(False, True),
    layouts=tuple(Layout),
    extents=tuple(Extents),
    spellings=tuple(Spelling),
    offsets=(0, 1),
)


def reread(original):
    return parse_fixture(fixture_text(Fixture(original)), "file").case


@pytest.mark.parametrize("dtype", DType)
@pytest.mark.parametrize("repeats", [1, 300])
def test_special_values_survive_exactly(dtype, repeats):
    stored = np.tile(special_values(dtype), repeats)
    original = single("reshape", {"x": Tensor(dtype, stored.shape, stored.tobytes())}, shape=(-1,))
    assert reread(original).inputs["x"].to_bytes() == stored.tobytes()


@pytest.mark.parametrize("dtype", [DType.FLOAT16, DType.BFLOAT16, DType.FLOAT32, DType.FLOAT64])
def test_any_float_survives_as_text(dtype):
    for seed in range(20):
        given = Tensor(dtype, (250,), np.random.default_rng(seed).bytes(250 * dtype.itemsize))
        again = reread(single("reshape", {"x": given}, shape=(-1,))).inputs["x"]
        numbers = given.numbers() == given.numbers()
        assert (again.numbers() == again.numbers()).tolist() == numbers.tolist()
        assert again.stored()[numbers].tobytes() == given.stored()[numbers].tobytes()


@pytest.mark.parametrize("op", searchable())
def test_generated_cases_survive_and_meet_the_schema(op):
    cases = Stream(op, 1, EVERYTHING).chunk(1, 60)
    cases.append(replace(cases[0], preceded_by=tuple(cases[1:3])))
    for original in cases:
        again = reread(original)
        assert fingerprint(again) == fingerprint(original)
        assert [each.to_bytes() for each in again.inputs.values()] == [
            each.to_bytes() for each in original.inputs.values()
        ]
    for original in cases[-3:]:
        jsonschema.validate(json.loads(fixture_text(Fixture(original))), SCHEMA)


def test_the_published_schema_is_current_and_can_reject():
    assert json.loads(schema_text()) == SCHEMA
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(case("transpose", {"x": tensor([-1])}), SCHEMA)


def test_a_large_tensor_is_a_short_file():
    large = single("transpose", {"x": Tensor(DType.INT8, (4096, 4096), Fill(Pattern.SPECIALS, 3))}, perm=(1, 0))
    assert len(fixture_text(Fixture(large))) < 400


def test_fills_never_change_within_the_format():
    digest = hashlib.sha256()
    for dtype in DType:
        for fill in (Fill(), Fill(seed=3), Fill(Pattern.SPECIALS, 5), Fill(Pattern.SCATTER, 2, 0, 1)):
            for size in (0, 1, 7, 3000, 70000, 300000):
                digest.update(fill_bytes(fill, dtype, size))
    assert digest.hexdigest() == "c702f33730983563dddc680fc9121e46cedea92e1b10b8e90a06b8c5bf759b30"


@pytest.mark.parametrize("dtype", [each for each in DType if each is not DType.BOOL])
def test_the_default_fill_reveals_positions_and_inputs(dtype):
    x, y = (Tensor(dtype, (100,), Fill(seed=seed)).numbers() for seed in (0, 1))
    assert len(set(x.tolist())) == 100
    assert not (x == y).any()


@pytest.mark.parametrize("layout", ["strided", "transposed"])
def test_layouts_keep_values_and_change_strides(layout):
    array = np.arange(24.0).reshape(2, 3, 4)
    laid = lay_out(array, layout, 1)
    assert (laid == array).all()
    assert not laid.flags.c_contiguous


def test_sorting_the_keys_changes_no_fill():
    document = case("add", {"y": tensor([2]), "x": tensor([2])})
    plain, ordered = (parse_fixture(json.dumps(document, sort_keys=sort), "file").case for sort in (False, True))
    assert plain == ordered
    assert plain.inputs["x"].array().tolist() == [101, 102]


def test_a_file_as_people_save_it_reads_the_same():
    clean = json.dumps(transpose([2, 3]), indent=2)
    typed = clean.replace("float32", " Float32").replace('"transpose"', '"Transpose"').replace('"shape"', '"Shape"')
    saved = b"\xef\xbb\xbf\r\n" + typed.replace("\n", "\r\n").encode() + b"\r\n\r\n"
    assert parse_fixture(saved, "file") == parse_fixture(clean, "file")


@pytest.mark.parametrize(
    ("document", "message"),
    [
        (json.dumps(transpose([2]))[:-9], "not valid JSON, or cut short"),
        ("[" * 100_000, "nested too deeply"),
        ("[]", "should be a table"),
        ('{"format": 1, "format": 1}', "'format' is given twice"),
        ({**transpose([2]), "format": 2, "new": 1}, "format: 2 is newer"),
        ({**transpose([2]), "outputs": ["y"]}, "outputs: 'y' is not the output of a node"),
        ({**transpose([2]), "presentaton": {}}, "did you mean presentation"),
        (case("transpos", {"x": tensor([2])}), r"nodes\[0\].op: unknown op 'transpos': did you mean transpose"),
        (case("transpose", {"x": tensor([2])}), r"nodes\[0\].args: transpose needs perm"),
        (case("transpose", {"x": tensor([2])}, perm=0), "args.perm: should be a list of integers"),
        (case("select_v2", {"x": tensor([2])}), "select_v2 takes condition, x, y"),
        (case("shape", {"x": tensor([2], "float")}), "inputs.x.dtype: unknown dtype"),
        (case("shape", {"x": tensor([-1])}), r"inputs.x.shape\[0\]"),
        (case("shape", {"x": tensor([2], values=[1])}), r"inputs.x.values: has 1 elements, but shape \[2\] needs 2"),
        (case("shape", {"x": tensor([1], "int8", values=[128])}), "outside the range of int8"),
        (case("shape", {"x": tensor([1], "int8", values=[1.5])}), "not an integer"),
        (case("shape", {"x": tensor([1], "float16", values=[1e6])}), "too large for float16"),
        (case("shape", {"x": tensor([1, 1], values=[[1]])}), "flat and row-major"),
        (case("shape", {"x": tensor([2**40], packed="AAAA")}), "past the limit"),
        (case("shape", {"x": tensor([1] * 129)}), "at most 128"),
        ({**transpose([2]), "nodes": transpose([2])["nodes"] * 257}, "at most 256"),
    ],
)
def test_a_bad_file_gives_the_file_the_field_and_the_cause(document, message):
    with pytest.raises(InputError, match=f"^bad.json: .*{message}"):
        parse_fixture(document if isinstance(document, str) else json.dumps(document), "bad.json")


def test_the_limit_on_elements_applies_only_when_values_are_made():
    huge = parse_fixture(json.dumps(transpose([2] * 33)), "file").case
    many = case("concat", {f"x{at}": tensor([2**31]) for at in range(257)}, axis=0)
    assert expect(parse_fixture(json.dumps(many), "file").case, values=False).facts[0].result.shape == (257 * 2**31,)
    assert expect(huge, values=False).facts[0].result.rank == 33
    with pytest.raises(TooLargeError):
        expect(huge)
    with pytest.raises(TooLargeError):
        expect(single("expand", {"x": Tensor(DType.INT8, ())}, shape=(2**40,)))


def test_a_different_fixture_is_never_overwritten(tmp_path):
    first, second = (single("reshape", {"x": Tensor(DType.INT8, (size,))}, shape=(-1,)) for size in (1, 2))
    write_case(first, tmp_path / "a.json")
    write_case(first, tmp_path / "a.json")
    with pytest.raises(FileExistsError):
        write_case(second, tmp_path / "a.json")
    assert isinstance(kept := read_case(tmp_path / "a.json"), Case)
    assert expected_outputs(kept)[0].tolist() == [1]
    assert [path.name for path in tmp_path.iterdir()] == ["a.json"]

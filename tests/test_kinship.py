"""One bug that shows in several ops, or in several ways, is reported once."""

from xml.etree import ElementTree

import pytest

from tests.kernels import CORRECT, SEARCH, buggy, case, tensor

OPS = ("transpose", "tile", "unsqueeze")
REFUSES_EMPTY = "if not out.size: raise ValueError(f'no buffer for {out.shape}')"
LOSES_RANK_OF_EMPTY = "if not out.size: out = out[None]"


@pytest.fixture
def run(opconform, write):
    def call(bugs, *more):
        source = CORRECT + "".join(
            buggy(op, bug).removeprefix(CORRECT).replace("_right", f"_{op}") for op, bug in bugs.items()
        )
        ops = (word for op in bugs for word in ("--op", op))
        return opconform("run", "--target", write("k.py", source), *ops, *SEARCH, *more)

    return call


def test_one_message_in_several_ops_is_one_finding_in_every_report(run, opconform):
    ran = run(dict.fromkeys(OPS, REFUSES_EMPTY))
    (first,) = (each for each in ran.findings if not each["same_as"])
    assert sorted(each["same_as"] for each in ran.findings) == ["", first["id"], first["id"]]
    assert (ran.status, ran.out.count("\nNEW "), "\n1 new finding." in ran.out) == (1, 1, True), ran
    assert ElementTree.parse(ran.folder / "junit.xml").getroot().get("failures") == "1"
    page, summary = ((ran.folder / name).read_text() for name in ("report.html", "summary.md"))
    assert (page.count('class="finding"'), summary.count("\n### ")) == (1, 1)
    assert all(each["fixture"] in text for each in ran.findings for text in (ran.out, page, summary))

    assert opconform("promote", *map(ran.path, ran.findings), "--known", "known.toml", "--reason", "Later.").status == 0
    assert run(dict.fromkeys(OPS, REFUSES_EMPTY), "--known", "known.toml", "--out", "again").status == 0


def test_shards_and_baselines_keep_a_bug_whole(run, opconform):
    bugs = dict.fromkeys(OPS, REFUSES_EMPTY)
    for shard in (1, 2):
        run(bugs, "--shard", f"{shard}/2", "--out", f"shard{shard}")
    assert "\n1 new finding." in opconform("report", "shard1", "shard2", "--out", "merged").out
    (earlier,) = run({"tile": REFUSES_EMPTY}, "--out", "before").findings
    ran = run(bugs, "--baseline", "before")
    assert [each["id"] for each in ran.findings if not each["same_as"]] == [earlier["id"]]
    assert "1 new finding (0 new tonight, 1 still failing)" in ran.out


@pytest.mark.parametrize(
    ("bugs", "reported"),
    [
        (dict.fromkeys(OPS, LOSES_RANK_OF_EMPTY), 1),
        (dict.fromkeys(OPS[:2], LOSES_RANK_OF_EMPTY), 2),
        (dict.fromkeys(OPS, "if out.ndim > 5: out = out[None]"), 3),
        ({"tile": REFUSES_EMPTY, "transpose": REFUSES_EMPTY.replace("no buffer", "bad strides")}, 2),
        ({"tile": REFUSES_EMPTY, "transpose": REFUSES_EMPTY.replace("not out.size", "out.dtype == 'int8'")}, 2),
    ],
)
def test_findings_are_joined_only_on_evidence(run, bugs, reported):
    ran = run(bugs)
    assert (len(ran.findings), ran.out.count("\nNEW ")) == (len(bugs), reported), ran


def test_one_kind_of_input_that_breaks_several_ops_is_one_bug(opconform, write):
    module = """
    from opconform import expected_outputs
    def run(case):
        outputs, (node,) = expected_outputs(case), case.nodes
        if not any(each.constant and not each.size for each in case.inputs.values()):
            return outputs
        if node.op == "tile":
            raise ValueError("too many repeats")
        return [each[None] if node.op == "transpose" else each.astype("complex128") for each in outputs]
    """
    empty = {"x": tensor([0], constant=True)}
    cases = [case("tile", empty, repeats=[1]), case("transpose", empty, perm=[0]), case("unsqueeze", empty, axes=[0])]
    files = [write(f"{number}.json", each) for number, each in enumerate(cases)]
    ran = opconform("replay", *files, "--target", write("k.py", module), "--shrink")
    assert (len({each["kind"] for each in ran.findings}), ran.out.count("\nNEW ")) == (3, 1), ran


def test_a_wrong_axis_is_one_bug_whether_it_shows_in_shape_or_in_elements(run):
    ran = run(
        {"select": "x, dim, index = args\nif dim < 0: out = _right(x, 0, index % max(len(x), 1)) if len(x) else out"}
    )
    leading = [each for each in ran.findings if not each["same_as"]]
    assert {each["kind"] for each in ran.findings} == {"wrong-shape", "wrong-value"}
    assert len(leading) == 1, ran

"""Adopting a whole night, pruning its entries, and exporting a finding without naming its target."""

import json

import pytest

from opconform.cases.errors import InputError
from opconform.harness.judging.verdict import Failure, Kind
from opconform.harness.known.drafting import as_entry, joined
from opconform.harness.known.editing import KnownFile
from opconform.harness.known.entries import read_known
from tests.kernels import CORRECT, NEGATIVE_ZERO, SEARCH, buggy, case, tensor, transpose

REFUSES_EMPTY = "if not out.size: raise ValueError(f'the arena planner has no buffer for {out.shape}')"
PROMOTE = ("promote", "first", "--known", "known.toml")


def module(version="1", **bugs):
    wrappers = (buggy(op, bug).removeprefix(CORRECT).replace("_right", f"_{op}") for op, bug in bugs.items())
    return f"{CORRECT}{''.join(wrappers)}\n__version__ = {version!r}\n"


@pytest.fixture(autouse=True)
def project(write):
    write("pyproject.toml", "[tool.opconform]\ntargets = 'k.py,invalid=skip'\nknown = 'known.toml'")


def test_a_night_gets_one_entry_for_a_bug_which_holds_on_other_seeds_and_releases(opconform, write, tmp_path):
    bugs = dict.fromkeys(("tile", "transpose"), REFUSES_EMPTY)
    write("k.py", module(**bugs))
    run = ("run", "--op", "tile", "--op", "transpose", "--examples", 150)
    assert len(opconform(*run, "--seed", 1, "--out", "first").new) == 2
    assert opconform(*PROMOTE).status == 0
    text, (known,) = (tmp_path / "known.toml").read_text(), read_known(tmp_path / "known.toml")
    assert {op for when in known.entry.when for op in when.op} == set(bugs)
    assert (known.entry.versions, len(list((tmp_path / "regressions").iterdir()))) == ("==1", 2)
    assert opconform(*run, "--seed", 50, "--examples", 500).status == 0
    assert (opconform(*PROMOTE).out.count("Already recorded"), (tmp_path / "known.toml").read_text()) == (2, text)

    write("k.py", module("2", **bugs))
    assert opconform(*run, "--seed", 60, "--out", "first").status == 1
    assert opconform(*PROMOTE).status == 0
    assert (tmp_path / "known.toml").read_text() == text.replace('"==1"', '">=1,<=2"')

    write("k.py", module("2", **bugs | {"tile": f"{REFUSES_EMPTY}\nif out.ndim == 3: out = out[None]"}))
    assert [each["kind"] for each in opconform(*run, "--seed", 70).new] == ["wrong-shape"]


def test_the_search_adds_other_ops_of_the_bug_and_leaves_another_bug_new(opconform, write, tmp_path):
    run = ("run", "--op", "tile", "--op", "transpose", *SEARCH)
    write("k.py", module(tile=REFUSES_EMPTY))
    opconform(*run, "--out", "first")
    write("k.py", module(tile=REFUSES_EMPTY, transpose=f"{REFUSES_EMPTY}\nif out.ndim == 3: out = out[None]"))
    ran = opconform(*PROMOTE)
    (known,), (further,) = read_known(tmp_path / "known.toml"), (tmp_path / "first" / "further").iterdir()
    assert {op for when in known.entry.when for op in when.op} == {"tile", "transpose"}, ran
    assert (json.loads(further.read_text())["finding"]["kind"], further.name in ran.out) == ("wrong-shape", True)
    assert [each["kind"] for each in opconform(*run).new] == ["wrong-shape"]


def test_symptoms_share_an_entry_only_if_it_can_hold_them_all():
    def entry(op, kind, **symptom):
        return {"target": "k.py", "reason": "Later.", "kind": kind, **symptom, "when": [{"op": op}]}

    refusal, crash = Failure(Kind.REFUSED, "", "no\na|b"), Failure(Kind.CRASH, "", "SIGSEGV")
    first = entry("tile", "refused", message=r"(?s)no.*?a\|b", severity="corner")
    both = as_entry(joined(first, entry("pad", "crash", message="SIGSEGV", severity="crash"), [refusal, crash]))
    assert (both.message, both.severity, len(both.when)) == (r"(?s)no.*?a\|b|SIGSEGV", "crash", 2)
    assert joined(first, entry("pad", "crash", message="^"), [refusal, crash]) is None
    decision = Failure(Kind.WRONG_DECISION, "rank", "accepted", rule_name="rank")
    assert joined(first, entry("pad", "wrong-decision", rule="rank"), [refusal, decision]) is None


def entry(name, rank, more="", target="'k.py'"):
    return (
        f"[[failure]]\nname = '{name}'\ntarget = {target}\nkind = 'wrong-shape'\nfixture = 'rank-{rank}.json'\n{more}"
        f"reason = '''It adds an axis.\n[[failure]]\n# Not a comment.'''\n"
        f"[[failure.when]]\nop = 'transpose'\nrank = {rank}\n"
    )


def test_prune_deletes_only_what_is_seen_to_be_gone_and_keeps_the_rest_of_the_file(opconform, write, tmp_path):
    write(
        "k.py", module("2", transpose="if out.ndim == 3: out = out[None]\nif out.ndim == 5: raise NotImplementedError")
    )
    for rank in (2, 3, 5):
        write(f"rank-{rank}.json", transpose([1] * rank))
    fixed, old = entry("fixed", 2) + "\n", entry("old", 2, "versions = '==1'\n")
    text = "".join(
        [
            f"\ufeff# Ours.\nformat = 1\n\n{fixed}# About the next one.\n{entry('live', 3)}\n",
            entry("unsupported", 5),
            entry("shared", 2, target="['k.py', 'torch']"),
            entry("mistyped", 3).replace("rank = 3", "rank = 6"),
            f"{old}# The end.",
        ]
    )
    known = tmp_path / "known.toml"
    known.write_bytes(text.replace("\n", "\r\n").encode())
    for arguments, gone in ((("--target", "k.py"), fixed), ((), old)):
        ran, text = opconform("prune", *arguments), text.replace(gone, "")
        assert (ran.status, known.read_bytes().decode()) == (0, text.replace("\n", "\r\n")), ran
    assert ran.out.count("Kept ") == 3

    write("k.py", "import absent")
    assert (opconform("prune").status, len(read_known(known))) == (2, 4)


def test_the_end_of_a_string_is_no_comment_and_inline_entries_are_left_alone(write):
    fields = (
        "name = 'a'\ntarget = 'k'\nkind = 'hang'\nfixture = 'f'\nwhen = { op = 'tile' }\nreason = '''It\n# hangs.'''"
    )
    path = write("known.toml", f"[[ Failure ]]  # One.\n{fields}\n# Stays.\n")
    KnownFile(path).remove({"a"})
    assert path.read_text() == "# Stays.\n"
    inline = "failure = [{ " + fields.replace("\n", ", ") + " }]"
    with pytest.raises(InputError, match="left as it is"):
        KnownFile(write("known.toml", inline)).remove({"a"})
    assert path.read_text() == inline


def test_export_finds_the_target_among_those_that_the_user_has_named(opconform, write, tmp_path):
    write("other.py", buggy("tile", "out = out[None]"))
    write("tile.json", case("tile", {"x": tensor([1])}, repeats=[2]))
    found = opconform("replay", "tile.json", "--target", "other.py")
    write("mine.json", found.fixture(found.new[0]))
    ran = opconform("export", "mine.json")
    assert (ran.status, ran.out.splitlines()[0]) == (0, "wrong-shape in tile on other.py"), ran
    assert (tmp_path / "bug-mine" / "reproduce.py").is_file()

    write("other.py", "open('executed', 'w')")
    elsewhere = {"OPCONFORM_CACHE": str(tmp_path / "cache")}
    for name, message in (("mine.json", "say where that is with --target"), ("tile.json", "names no target")):
        ran = opconform("export", name, env=elsewhere)
        assert (ran.status, message in ran.err, (tmp_path / "executed").exists()) == (2, True, False), ran


def test_export_takes_another_release_only_if_the_case_fails_there_too(opconform, write, tmp_path):
    found = {"target": {"name": "onnxruntime"}, "finding": {"versions": {"onnxruntime": "0.0.7"}}}
    env = {"OPCONFORM_CACHE": str(tmp_path / "cache")}
    assert opconform("export", write("zero.json", NEGATIVE_ZERO | found), env=env).status == 0
    ran = opconform("export", write("fine.json", transpose([2]) | found), env=env)
    assert (ran.status, "found on onnxruntime 0.0.7" in ran.err) == (2, True), ran
    assert not (tmp_path / "cache" / "environments").exists()

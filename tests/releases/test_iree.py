"""IREE's batches, on the real compiler. `test_hook_targets.py` has what it shares with the other hooks."""

from contextlib import closing

import pytest

from benchmarks.batching import differences
from opconform.harness.known.entries import known_failures
from opconform.harness.planning.settings import find_project
from opconform.harness.planning.spec import parse_spec
from opconform.harness.pool import TargetPool

pytestmark = pytest.mark.releases

TARGET = "iree==3.14.0"


def test_sharing_a_module_changes_no_verdict():
    with closing(TargetPool(known_failures(find_project(), []), lambda event: None)) as pool:
        assert differences(pool.triage(parse_spec(TARGET)), "transpose", 1, 12) == (12, [])


def test_a_script_gives_a_case_the_module_that_it_shared(write, reproduce):
    first, last = (
        {
            "inputs": {"x": {"dtype": "float32", "shape": [extent]}},
            "nodes": [{"op": "tile", "inputs": ["x"], "args": {"repeats": [2]}, "output": "out"}],
            "outputs": ["out"],
        }
        for extent in (2, 3)
    )
    script = reproduce(write("shared.json", last | {"format": 1, "preceded_by": [first]}), TARGET)
    assert (script.status, script.out) == (0, "passed\n"), script
    assert "side_by_side(models)" in (script.folder / "reproduce.py").read_text()

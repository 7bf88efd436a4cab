"""A model of several cases is judged on executors that have bugs of their own. The executors here are test doubles."""

import numpy as np
import pytest

from opconform.targets.onnx.executors import CannotJudge, execute_shared

WANTED = [np.array(1), np.array(2)]


def giving(*values):
    return lambda model, feeds: values


def refusing(model, feeds):
    raise ValueError("no")


@pytest.mark.parametrize(
    ("executors", "judged"),
    [
        ((refusing, giving(1, 2)), [1, 2]),
        ((giving(1, 0), giving(0, 2)), [1, 2]),
        ((giving(1, 7), giving(0, 8)), [1, 7]),
    ],
)
def test_an_output_is_wrong_only_if_every_executor_gets_it_wrong(executors, judged):
    assert execute_shared(None, {}, WANTED, executors) == judged


@pytest.mark.parametrize("other", [refusing, giving(1, 0)])
def test_a_shared_model_is_not_blamed_if_an_executor_does_not_run_it(other):
    with pytest.raises(CannotJudge):
        execute_shared(None, {}, WANTED, (refusing, other))

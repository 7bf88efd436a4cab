"""A model is cut into a case for each node of ours, with the shapes and parameters that it has at each size."""

import numpy as np
import onnx
import onnxruntime
import pytest

from opconform import expected_outputs
from opconform.cases.errors import InputError
from opconform.cases.files import original_model
from opconform.harness.planning.onnx_files import survey

ATTENTION = """(float[batch, seq, 8] x, int64[batch, seq] ids) => (float[?, ?, ?, ?] y)
    <int64 zero = {0}, int64 one = {1}, int64[1] front = {0}, int64[2] heads = {2, 4}, float[4, 8] table = {ONES}> {
    words = Gather(table, ids)  sum = Add(x, words)  soft = Softmax(sum)
    s = Shape(soft)  b = Gather(s, zero)  n = Gather(s, one)
    steps = Range(zero, n, one)  places = Gather(table, steps)  placed = Add(soft, places)
    b1 = Unsqueeze(b, front)  n1 = Unsqueeze(n, front)  wanted = Concat <axis = 0> (b1, n1, heads)
    split = Reshape <allowzero = 1> (placed, wanted)  y = Transpose <perm = [0, 2, 1, 3]> (split)
}""".replace("ONES", ", ".join(["1"] * 32))

MASKED = """(float[n] x) => (int64[?, ?] y) <float limit = {2.5}, int64[2] twice = {1, 2}, int64 zero = {0}> {
    sum = CumSum(x, zero)  big = Greater(sum, limit)  at = NonZero(big)  rows = Transpose(at)
    picked = GatherND(x, rows)  put = ScatterND(x, rows, picked)  y = Tile(rows, twice)
}"""

CONTROL = """(float[n, 3] x, bool flag) => (float[?, ?] y) <int64 trips = {3}, int64 one = {1}, int64 zero = {0}> {
    s = Shape(x)  n = Gather(s, zero)  single = Equal(n, one)
    a = If(single) <
        then_branch = t () => (float[?] r) { r = Squeeze(x) },
        else_branch = e () => (float[?, ?] r) { r = Flatten <axis = 0> (x) }>
    b = If(flag) <
        then_branch = t () => (float[?, ?] r) { r = Transpose(x) },
        else_branch = e () => (float[?, ?] r) { r = local.Turn <order = [1, 0]> (x) }>
    grown, rows = Loop(trips, , b) <body = l (int64 i, bool go, float[?, ?] v) => (bool g, float[?, ?] w, float[?] r) {
        g = Identity(go)  w = Concat <axis = 1> (v, v)  r = Gather(b, i) }>
    scanned = Scan(grown) <num_scan_inputs = 1, body = s (float[?] row) => (float[?, ?] r) {
        axes = Constant <value_ints = [0]> ()  r = Unsqueeze(row, axes) }>
    last = Transpose(scanned)  y = local.Turn <order = [0, 1]> (rows)
}
<domain: "local", opset_import: ["" : 19]>
Turn <order> (p) => (q) { q = Transpose <perm: ints = @order> (p) }
"""


def parsed(graph, opset=19):
    return onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["" : {opset}, "local" : 1]> g {graph}')


@pytest.fixture
def cut(tmp_path):
    def call(graph, *dims, opset=19):
        onnx.save(parsed(graph, opset), tmp_path / "m.onnx")
        return survey(tmp_path / "m.onnx", dims)

    return call


def shapes(visits):
    found = {}
    for visit in visits:
        found.setdefault(visit.step.name, []).append(visit.why or expected_outputs(visit.case)[0].shape)
    return found


@pytest.mark.parametrize(
    ("graph", "dims", "feeds"),
    [
        (ATTENTION, ["batch=2", "seq=3"], {"x": np.ones((2, 3, 8), np.float32), "ids": np.ones((2, 3), np.int64)}),
        (ATTENTION, ["batch=0", "seq=4"], {"x": np.ones((0, 4, 8), np.float32), "ids": np.ones((0, 4), np.int64)}),
        (MASKED, ["n=7"], {"x": np.ones(7, np.float32)}),
    ],
)
def test_each_case_has_the_shape_that_the_node_has_when_the_model_runs(cut, graph, dims, feeds):
    (visits,) = cut(graph, *dims).visits.values()
    model, names = parsed(graph), [visit.step.outputs[0] for visit in visits]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names if name != "y")
    real = onnxruntime.InferenceSession(model.SerializeToString()).run(names, feeds)
    assert [expected_outputs(visit.case)[0].shape for visit in visits] == [each.shape for each in real]
    assert len(visits) >= 5


def test_only_shapes_that_follow_from_values_are_marked_so(cut):
    (visits,) = cut(MASKED.replace("y = Tile(rows, twice)", "y = Transpose(put)"), "n=7").visits.values()
    assert [visit.varies for visit in visits] == [True, True, True, True, False]


def test_a_target_gets_the_node_as_it_is_written_and_only_literals_as_constants(cut):
    (visits,) = cut(ATTENTION, "batch=2", "seq=3").visits.values()
    cases = {visit.step.name: visit.case for visit in visits}
    (node,) = onnx.load_from_string(original_model(cases["Reshape#12"])).graph.node
    assert ([each.name for each in node.attribute], cases["Reshape#12"].nodes[0].args) == (
        ["allowzero"],
        {"shape": (2, 3, 2, 4)},
    )
    table, steps = cases["Gather#7"].inputs.values()
    assert (table.constant, steps.constant, steps.array().tolist()) == (True, False, [0, 1, 2])


def test_nodes_that_are_alike_share_a_case(cut):
    graph = "(float[n, 2] x) => (float[?, ?] y) { a = Transpose(x)  b = Transpose(a)  y = Transpose(b) }"
    visits = cut(graph, "n=2,3").visits
    assert [len({id(each.case) for each in visits[sizes]}) for sizes in ("n=2", "n=3")] == [1, 2]


def test_subgraphs_and_functions_are_followed(cut):
    visits = cut(CONTROL, "n=1,2").visits
    assert shapes(visits["n=2"]) == {
        "Shape#0": [(2,)],
        "Gather#1": [()],
        "If#3 > else_branch > Flatten#0": [(1, 6)],
        "If#4 > then_branch > Transpose#0": [(3, 2)],
        "If#4 > else_branch > Turn#0 > Transpose#0": [(3, 2)],
        "Loop#5 > body > Concat#1": [(3, 4), (3, 8), (3, 16)],
        "Loop#5 > body > Gather#2": [(2,)] * 3,
        "Scan#6 > body > Unsqueeze#1": [(1, 16)],
        "Transpose#7": [(16, 1, 3)],
        "Turn#8 > Transpose#0": [(3, 2)],
    }
    assert shapes(visits["n=1"])["If#3 > then_branch > Squeeze#0"] == [(3,)]


def test_a_long_loop_is_followed_in_part_and_says_so(cut):
    graph = """(float[2, 3] x) => (float[?, ?, ?] y) <int64 trips = {1000000}> {
        v, all = Loop(trips, , x) <
            body = l (int64 i, bool go, float[?, ?] p) => (bool g, float[?, ?] q, float[?, ?] r) {
            g = Identity(go)  q = Relu(p)  r = Transpose(p) }>
        y = Transpose(v) }"""
    found = shapes(cut(graph).visits[""])
    assert found["Loop#0 > body > Transpose#2"][-2:] == [
        (3, 2),
        "only the first rounds of a Loop are followed, at most 64",
    ]
    assert found["Transpose#1"] == [(3, 2)]


@pytest.mark.parametrize(
    ("graph", "dims", "why"),
    [
        (ATTENTION, ["batch=1", "seq=4,5"], "Gather#7 (Gather): it breaks index-in-range"),
        ("(float[n] x, float[4] z) => (float[?] y) { t = Transpose(x)  y = Add(t, z) }", ["n=4,5"], "Add#1"),
        ("(float[1,1,n] x, float[1,1,7] w) => (float[?] y) { y = Conv(x, w) }", ["n=7,2"], "Conv#0"),
    ],
)
def test_a_size_at_which_the_model_is_not_valid_gives_no_case(cut, graph, dims, why):
    found = cut(graph, *dims)
    assert (len(found.visits), [why in each for each in found.invalid.values()]) == (1, [True])


def test_a_range_of_lists_of_one_is_not_tried_and_does_not_spoil_the_model(cut):
    graph = "() => (int64[?] y) <int64[1] a = {1}, int64[1] b = {4}> { r = Range(a, b, a)  y = Transpose(r) }"
    found = shapes(cut(graph).visits[""])
    assert ("leaves its result open" in found["Range#0"][0], found["Transpose#1"]) == (True, [(3,)])


def test_default_sizes_are_an_ordinary_one_that_suits_the_model_and_the_boundaries(cut):
    assert list(cut(ATTENTION, "SEQ = 4, ").visits) == ["batch=2 seq=4", "batch=0 seq=4", "batch=1 seq=4"]
    found = cut("(float[?, 5] x, float[5, 1] z) => (float[?, ?] y) { y = Concat <axis = 1> (x, z) }")
    assert (list(found.visits), list(found.invalid)) == (["x[0]=5"], ["x[0]=0", "x[0]=1"])


@pytest.mark.parametrize(
    ("graph", "why"),
    [
        ("(float[6] x, int64[1] k) => (float[?] y) { t = Slice(x, k, k)  y = Transpose(t) }", "'k' is a parameter"),
        ("(float[6] x) => (float[?] y) { t = local.Mine(x)  y = Transpose(t) }", "follows a local.Mine"),
        ("(string[6] x) => (string[6] y) { y = Transpose(x) }", "lacks its dtype"),
        ("(float[] x) => (float[] y) { y = Transpose(x) }", "'x' has no shape"),
        (
            '(float[2] x, int64[1, 1] i, float[1] u) => (float[2] y) { y = ScatterND <reduction = "add"> (x, i, u) }',
            "reduction",
        ),
    ],
)
def test_a_node_with_no_case_says_why(cut, graph, why):
    assert [(each.case, why in each.why) for each in cut(graph).visits[""]][-1] == (None, True)


def test_stated_shapes_and_test_data_fill_the_gaps(cut, tmp_path):
    graph = "(float[n] x, int64[2] k) => (float[?, ?] y) <float[n, 2] t> { t = local.Mine(x)  y = Reshape(t, k) }"
    (tmp_path / "test_data_set_0").mkdir()
    for at, array in enumerate([np.zeros(6, np.float32), np.int64([3, 4])]):
        onnx.save_tensor(onnx.numpy_helper.from_array(array), tmp_path / "test_data_set_0" / f"input_{at}.pb")
    assert shapes(cut(graph).visits["n=6"]) == {"Reshape#1": [(3, 4)]}


@pytest.mark.parametrize(
    ("node", "indices", "updates"),
    [("ScatterND", "3, 2, 2", "3, 2"), ("ScatterElements <axis = -1>", "2, 3", "2, 3")],
)
def test_made_up_indices_name_no_place_twice(cut, node, indices, updates):
    graph = f"(float[2, 3] x, int64[{indices}] i, float[{updates}] u) => (float[2, 3] y) {{ y = {node} (x, i, u) }}"
    ((visit,),) = cut(graph).visits.values()
    assert sorted(expected_outputs(visit.case)[0].ravel()) == sorted(visit.case.inputs["x2"].array().ravel())


@pytest.mark.parametrize("dim", ["bach=1", "batch", "batch=-1", "batch=1,seq=2", "=3"])
def test_a_mistyped_dim_names_the_symbols(cut, dim):
    with pytest.raises(InputError, match="symbolic extents are 'batch', 'seq'"):
        cut(ATTENTION, dim)


def test_too_many_sizes_are_refused(cut):
    with pytest.raises(InputError, match="121 combinations"):
        cut(ATTENTION, *(f"{name}={','.join(map(str, range(11)))}" for name in ("batch", "seq")))


@pytest.fixture
def external(tmp_path):
    model = parsed("(float[6] x) => (float[?, ?] y) { y = Reshape(x, s) }")
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.int64([3, 2]), "s"))
    (folder := tmp_path / "model").mkdir()
    onnx.save(model, folder / "m.onnx", save_as_external_data=True, location="m.data", size_threshold=0)
    return folder / "m.onnx"


def test_external_data_is_read_also_through_a_download_caches_links(external, tmp_path):
    (snapshot := tmp_path / "snapshot").mkdir()
    for name in ("m.onnx", "m.data"):
        (snapshot / name).symlink_to(external.parent / name)
    for path in (external, snapshot / "m.onnx"):
        assert shapes(survey(path, ()).visits[""]) == {"Reshape#0": [(3, 2)]}


@pytest.mark.parametrize(
    ("location", "message"),
    [
        ("gone.data", "'gone.data', which is missing"),
        ("short.data", "cut short"),
        ("../outside.data", "outside the model's folder"),
        ("{folder}/outside.data", "outside the model's folder"),
        ("link.data", "outside the model's folder"),
    ],
)
def test_external_data_must_be_whole_and_in_the_models_folder(external, tmp_path, location, message):
    (external.parent / "m.data").rename(tmp_path / "outside.data")
    (external.parent / "short.data").write_bytes(b"123")
    (external.parent / "link.data").symlink_to(tmp_path / "outside.data")
    model = onnx.load(external, load_external_data=False)
    model.graph.initializer[0].external_data[0].value = location.format(folder=tmp_path)
    external.write_bytes(model.SerializeToString())
    with pytest.raises(InputError, match=message):
        survey(external, ())


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is it an ONNX model"),
        (b'{"format": 1}', "not an ONNX file"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        (parsed(ATTENTION).SerializeToString()[:300], "cut short"),
        (parsed(ATTENTION, 0).SerializeToString(), "names no opset"),
        (parsed("(float[1] x) => (float[1] y) { y = Relu(z)  z = Relu(x) }").SerializeToString(), "reads 'z'"),
        (parsed(CONTROL.replace("Transpose <perm: ints = @order>", "local.Turn")).SerializeToString(), "themselves"),
    ],
    ids=["empty", "json", "lfs", "cut", "opset", "unsorted", "recursive"],
)
def test_a_file_that_is_no_model_gets_a_clear_error(tmp_path, content, message):
    (tmp_path / "m.onnx").write_bytes(content)
    with pytest.raises(InputError, match=message):
        survey(tmp_path / "m.onnx", ())

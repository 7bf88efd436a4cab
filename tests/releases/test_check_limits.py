"""`opconform check` on real targets that have limits."""

import onnx
import pytest

pytestmark = pytest.mark.releases

MODEL = """<ir_version: 9, opset_import: ["" : 19]>
g (int8[n, 2, 3] x, int8[n, 1, 2, 1, 2, 1, 2] z) => (int8[?, ?, ?] low, int8[?, ?, ?, ?, ?, ?, ?] high) {
    [low] low = Transpose(x)  [high] high = Transpose(z) }"""


@pytest.mark.parametrize(
    ("target", "limit"), [("mlir-tosa==2026.11.0", "MAX_RANK"), ("executorch-u55==1.6.0", "u55-rank")]
)
def test_a_node_of_rank_7_falls_back(opconform, tmp_path, target, limit):
    onnx.save(onnx.parser.parse_model(MODEL), tmp_path / "m.onnx")
    ran = opconform("check", "m.onnx", "--target", target, "--dim", "n=4")
    assert ran.status == 0, ran
    assert f"FALLS BACK in 1 node: {limit}: rank at most 6\n  high (Transpose) at n=4" in ran.out
    assert "0 failed, 1 passed, 1 would fall back, 0 not checked" in ran.out

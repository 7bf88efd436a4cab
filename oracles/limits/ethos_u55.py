"""What a partitioner for the Arm Ethos-U55 must delegate, and what it must not.

Releases of ExecuTorch draw the line in different places, as their passes learn to split more work. So the profile has
two lines: a core that the hardware runs with no splitting, and what no pass can make it run. Between them either
answer is right, though what is delegated must still compile.
"""

from opconform.cases.dtypes import INT32_MAX, DType
from opconform.cases.traits import NodeFacts
from opconform.oracles.limits.model import Answer, Condition, DTypes, Limit, Measure, Profile, Side

_VELA = "ethos-u-vela 5.2.0"
_REPORT = "`vela --supported-ops-report`, Ethos-U55 and Ethos-U65 TOSA"
_COPIES = ("select", "reshape", "transpose", "slice")
_ABSENT = ("select_v2", "gather_elements")
_PRODUCT = "product of axes"
_NATIVE = (DType.INT8, DType.INT16, DType.INT32)

MAX_AXIS_PRODUCT = 2**16
MAX_INT32_RANK = 3


def _int32_needs_no_transpose(facts: NodeFacts) -> bool:
    """Vela slices and reshapes int32, but promises few int32 transposes, and from rank 4 a backend that keeps channels
    last puts a transpose on each side of the op."""
    is_int32 = facts.data is not None and facts.data.dtype is DType.INT32
    return not is_int32 or (facts.node.op != "transpose" and facts.rank <= MAX_INT32_RANK)


def _moves_data(facts: NodeFacts) -> bool:
    if facts.node.op == "transpose":
        return any(axis % facts.rank != at for at, axis in enumerate(facts.args["perm"]))
    return facts.result is not None and facts.result.shape != facts.operands[0].shape


_BEYOND_THE_HARDWARE = (
    Condition(
        "u55-operator",
        f"{_REPORT} Not Supported Operators: SELECT, GATHER",
        _VELA,
        # Neither op can do without its bool condition or its wide indices, which may be noticed first.
        reason="not supported|int64",
        ops=_ABSENT,
        text="the hardware has the operator",
        holds=lambda facts: False,
    ),
    DTypes(
        "u55-integer",
        f"{_REPORT} Generic Constraints: profile PRO-INT",
        _VELA,
        reason="dtype|quantized|int64|float",
        allowed=(*_NATIVE, DType.BOOL, DType.UINT8, DType.UINT16, DType.UINT32),
    ),
    Limit(
        "u55-rank",
        f"{_REPORT} Generic Constraints: level 8K, whose MAX_RANK this is",
        _VELA,
        reason="rank",
        ops=_COPIES,
        measure=Measure.RANK,
        maximum=6,
    ),
    Limit(
        "u55-extent",
        "backends/arm/arm_vela.py, vela_bin_pack_io: the delegate's inputs and outputs have int32 extents",
        "ExecuTorch 1.2.0",
        reason="extent|too large|2147483647|MAX_LOG2_SIZE",
        ops=_COPIES,
        measure=Measure.EXTENT,
        maximum=INT32_MAX,
    ),
)

_BEYOND_THE_CORE = (
    DTypes(
        "u55-signed",
        f"{_REPORT} SLICE, RESHAPE and TRANSPOSE Constraints",
        _VELA,
        Answer.EITHER,  # A backend may move bool and unsigned elements as signed ones.
        allowed=_NATIVE,
    ),
    Condition(
        "u55-int32",
        f"{_REPORT} TRANSPOSE Constraints",
        _VELA,
        Answer.EITHER,
        ops=_COPIES,
        text=f"an int32 op is not a transpose, and has rank at most {MAX_INT32_RANK}",
        holds=_int32_needs_no_transpose,
    ),
    Limit(
        "u55-output-elements",
        "backends/arm/operator_support/ethos_u55_support.py, EthosU55ViewCheck; pytorch/executorch issue 17711",
        "ExecuTorch 1.2.0",
        Answer.EITHER,
        reason=_PRODUCT,
        ops=("select", "slice"),
        measure=Measure.ELEMENTS,
        maximum=MAX_AXIS_PRODUCT,
        side=Side.OUTPUTS,
    ),
    Limit(
        "u55-elements",
        "backends/arm/operator_support/ethos_u55_support.py, EthosU55ViewCheck and EthosU55TransposeCheck",
        "ExecuTorch 1.2.0",
        Answer.EITHER,
        reason=_PRODUCT,
        ops=("reshape", "transpose"),
        measure=Measure.ELEMENTS,
        maximum=MAX_AXIS_PRODUCT,
    ),
    Condition(
        "u55-not-empty",
        f"{_REPORT} Generic Constraints: TOSA 1.0, whose extents are at least 1",
        _VELA,
        Answer.EITHER,  # A backend may fold the op away.
        ops=_COPIES,
        text="no tensor is empty",
        holds=lambda facts: all(tensor.size for tensor in facts.tensors),
    ),
    Condition(
        "u55-moves-data",
        "backends/arm/tosa/partitioner.py, _is_computation_free_partition",
        "ExecuTorch 1.6.0",
        Answer.EITHER,
        ops=("transpose", "slice"),
        text="the op is not the identity",
        holds=_moves_data,
    ),
    Condition(
        "u55-unit-step",
        f"{_REPORT} Summary Table: its SLICE has no step",
        _VELA,
        Answer.EITHER,
        ops=("slice",),
        text="every step is 1",
        holds=lambda facts: set(facts.args["steps"]) <= {1},
    ),
)

PROFILES = (Profile("ethos-u55", (*_COPIES, *_ABSENT), (*_BEYOND_THE_HARDWARE, *_BEYOND_THE_CORE)),)

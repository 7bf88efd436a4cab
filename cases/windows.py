"""What a slice's parameters mean, for the oracle and for lowerings whose own slice takes plain bounds."""


def slice_positions(extent: int, start: int, end: int, step: int) -> range:
    """The positions that a slice keeps, clamped as ONNX Slice-13 says.

    This is not Python's clamping: going backwards, a start before the axis becomes 0, so that element is kept.
    """
    start, end = (bound + extent if bound < 0 else bound for bound in (start, end))
    if step > 0:
        return range(min(max(start, 0), extent), min(max(end, 0), extent), step)
    return range(min(max(start, 0), extent - 1), min(max(end, -1), extent - 1), step)

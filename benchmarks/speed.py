"""Throughput, scaling, memory, replay speed and start-up, each beside a baseline from the same run."""

import argparse
import os
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count, takewhile
from pathlib import Path
from statistics import harmonic_mean

import hypothesis
import numpy as np
import onnx

from benchmarks.measuring import measure, verdict
from benchmarks.stock import select_v2_cases
from opconform.cases.dtypes import DType
from opconform.cases.files import write_case
from opconform.cases.model import Case
from opconform.cases.ops import BASE_OPS
from opconform.cases.scope import Scope
from opconform.oracles.evaluate import expect
from opconform.strategies.stream import Stream
from opconform.targets.onnxruntime.adapter import OnnxRuntime

_SEARCH = ("opconform", "run", "--target", "onnxruntime", "--seed", 1, "-n", 0, "--no-regressions")


def _stock_rate(examples: int, seed: int) -> float:
    """Stock strategies and a new session per case, in this process, on the dtypes that the kernel has."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    dtypes = OnnxRuntime({"provider": "CPUExecutionProvider"}).dtypes_of("select_v2") or ()
    judged: dict[object, bool] = {}

    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=examples, database=None, deadline=None, suppress_health_check=list(hypothesis.HealthCheck)
    )
    @hypothesis.given(select_v2_cases(dtypes))
    def check(case: Case) -> None:
        feeds = {name: tensor.array() for name, tensor in case.inputs.items()}
        types = {name: onnx.helper.np_dtype_to_tensor_dtype(array.dtype) for name, array in feeds.items()}
        inputs = [onnx.helper.make_tensor_value_info(name, types[name], array.shape) for name, array in feeds.items()]
        output = onnx.helper.make_tensor_value_info("out", types["x"], None)
        graph = onnx.helper.make_graph([onnx.helper.make_node("Where", list(feeds), ["out"])], "g", inputs, [output])
        model = onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid("", 19)], ir_version=9)
        (got,) = onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feeds)
        judged[tuple(case.inputs.values())] = got.tobytes() == np.where(*feeds.values()).tobytes()

    began = time.process_time()
    check()
    return len(judged) / (time.process_time() - began)


def throughput(folder: Path) -> bool:
    """Ours is the whole command, start-up included. The baseline's imports are not counted.

    The baseline runs beside ours from start to end, so that a machine whose speed drifts treats both alike.
    """
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(measure, folder, *_SEARCH, "--op", "select_v2", "--examples", 40_000)
        seeds = takewhile(lambda _: not running.done(), count())
        stock = harmonic_mean(_stock_rate(2000, seed) for seed in seeds)
    run = running.result()
    ours = run.results["cells"][0]["distinct"] / run.cpu_seconds
    figure = f"{ours:,.0f} distinct judged cases per CPU-second, against {stock:,.0f}: {ours / stock:.1f} times"
    return verdict("throughput", figure, met=ours >= 5 * stock)


def scaling(folder: Path) -> bool:
    search = ("opconform", "run", "--target", "onnxruntime", "--seed", 1, "--no-regressions", "--examples", 10_000)
    ops = [f"--op={op}" for op in ("select_v2", "transpose", "concat", "slice")]
    one, two = (measure(folder, *search, *ops, "-n", workers).seconds for workers in (0, 2))
    print(f"scaling: 40,000 cases in {two:.1f} s on two workers, against {one:.1f} s on one: {one / two:.2f} times")
    return True


def memory(folder: Path) -> bool:
    ops = ("--op", "select_v2", "--op", "gather_elements", "--op", "slice")
    few, many = (measure(folder, *_SEARCH, *ops, "--examples", n, watch_memory=True).peak_bytes for n in (2000, 20_000))
    figure = f"peak {many >> 20} MiB at 60,000 cases, against {few >> 20} MiB at 6,000: {many / few:.2f} times"
    return verdict("memory", figure, met=many <= 1.5 * few)


def replay(folder: Path) -> bool:
    generated = (
        case for op in BASE_OPS for case in Stream(op, 1, Scope(dtypes=(DType.FLOAT32, DType.INT64))).chunk(0, 130)
    )
    small = [case for case in generated if sum(array.size for array in expect(case).values.values()) < 2000][:1000]
    for number, case in enumerate(small):
        write_case(case, folder / "fixtures" / f"{number}.json")
    one, every = (
        measure(folder, "opconform", "replay", path, "--target", "onnxruntime")
        for path in ("fixtures/0.json", "fixtures")
    )
    replayed = len(every.results["replays"])
    ratio = every.seconds / one.seconds
    figure = f"{replayed:,} fixtures in {every.seconds:.1f} s, against {one.seconds:.1f} s for one: {ratio:.1f} times"
    return verdict("replay", figure, met=replayed == 1000 and every.seconds < 10)


def start_up(folder: Path) -> bool:
    ours, bare = (
        min(measure(folder, *command).seconds for _ in range(5)) for command in (("opconform", "--help"), ("site",))
    )
    return verdict(
        "--help", f"{ours:.2f} s, against {bare:.2f} s for Python alone: {ours / bare:.1f} times", met=ours < 0.5
    )


def main() -> int:
    benchmarks = {each.__name__: each for each in (throughput, scaling, memory, replay, start_up)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=benchmarks)
    with tempfile.TemporaryDirectory() as folder:
        met = [benchmarks[name](Path(folder)) for name in parser.parse_args().only or benchmarks]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())

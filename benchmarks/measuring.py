"""Runs the command line and measures it."""

import json
import resource
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil


@dataclass(frozen=True)
class Measured:
    status: int
    seconds: float
    cpu_seconds: float
    """Of the command and all its children."""
    peak_bytes: int
    """The most that the command and its children held at once, if that was watched."""
    results: Any


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(folder: Path, *command: object, watch_memory: bool = False) -> Measured:
    """Runs `python -m COMMAND` in the folder."""
    results = folder / "results" / "results.json"
    results.unlink(missing_ok=True)
    cpu, began, peak = _children_cpu(), time.perf_counter(), 0
    process = psutil.Popen([sys.executable, "-m", *map(str, command)], cwd=folder, stdout=subprocess.DEVNULL)
    while watch_memory and process.poll() is None:
        peak = max(peak, _held(process))
        time.sleep(0.05)
    status, seconds = process.wait(), time.perf_counter() - began
    return Measured(status, seconds, _children_cpu() - cpu, peak, results.exists() and json.loads(results.read_bytes()))


def _held(process: psutil.Process) -> int:
    try:
        return sum(each.memory_info().rss for each in (process, *process.children(recursive=True)))
    except psutil.NoSuchProcess:
        return 0


def verdict(name: str, figure: str, *, met: bool) -> bool:
    print(f"{name}: {figure} ({'met' if met else 'NOT MET'})", flush=True)
    return met

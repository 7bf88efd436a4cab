"""The child side of isolation.

A host imports a runner's module, and with it the implementation, once. Each fresh worker is a fork of the host, so a
crash costs milliseconds and not another import. Above the host stands a guard, which runs none of the implementation's
code: when the parent goes away, however it goes, the guard kills the host and every process that descends from it.
"""

import base64
import faulthandler
import gc
import mmap
import os
import pickle
import platform
import resource
import select
import socket
import struct
import sys
import traceback
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any, BinaryIO, NoReturn

import numpy as np

from opconform.cases import ops
from opconform.targets import processes
from opconform.targets.outcomes import OurError, Outcome, Unsupported
from opconform.targets.runner import Ended, Refusal, Runner, UnavailableError, UnsupportedError, crash_from

NUMBER = struct.Struct("q")
FORK, REAP = b"f", b"r"
LOG_BYTES = 8000
_READ_LOG_BYTES = 2**20
_GUARD_MILLISECONDS = 100


@dataclass(frozen=True)
class Hello:
    """What a worker says about itself when it has started."""

    versions: Mapping[str, str]
    decides: bool
    ops: Sequence[str] | None
    changes: Mapping[str, Any]
    learnt: Mapping[str, str]
    listed: Sequence[str]
    remark: str

    @classmethod
    def of(cls, runner: Runner) -> "Hello":
        versions = runner.versions() | {"python": platform.python_version()}
        return cls(
            versions,
            runner.decides,
            runner.ops,
            dict(runner.changes),
            dict(runner.learnt),
            runner.listed,
            runner.remark,
        )


@dataclass(frozen=True)
class CannotStart:
    cause: str
    missing: bool = False
    """Whether a package is missing, for which the parent knows the cure."""
    package: str = ""
    """Which one, if that is known."""


def load_runner(name: str) -> type[Runner]:
    module, _, attribute = name.partition(":")
    runner: type[Runner] = getattr(import_module(module), attribute)
    return runner


def explain(error: BaseException) -> CannotStart:
    if isinstance(error, UnavailableError):
        return CannotStart(str(error))
    if isinstance(error, ModuleNotFoundError):
        package = str(error.name).partition(".")[0]
        return CannotStart(f"the package {package} is not installed", missing=True, package=package)
    cause = f"it does not load ({type(error).__name__}: {str(error) or 'no message'})"
    if isinstance(error, ImportError):
        cause += f", so it may have been built for another NumPy than {np.__version__}, or lack a library"
    return CannotStart(cause, missing=True)


def run_group(runner: Runner, payloads: Sequence[Any]) -> Outcome | list[Outcome]:
    """An outcome for each case, or one for a batch that failed as a whole."""
    try:
        return [runner.attempt(payloads[0])] if len(payloads) == 1 else runner.run_batch(payloads)
    except Refusal as refusal:
        return runner.refused(refusal)
    except UnsupportedError as error:
        return Unsupported(str(error))
    except Ended as ended:
        return ended.outcome
    except Exception:
        return OurError(traceback.format_exc())
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # Such as SystemExit, or a Rust panic that PyO3 passes on.
        runner.spent = True
        return crash_from(error)


def frame(message: Any) -> bytes:
    body = pickle.dumps(message, 4)
    return NUMBER.pack(len(body)) + body


def take_log(descriptor: int) -> str:
    """What was written to the log since the last call, shortened."""
    if not (size := os.lseek(descriptor, 0, os.SEEK_END)):
        return ""
    text = os.pread(descriptor, _READ_LOG_BYTES, max(size - _READ_LOG_BYTES, 0)).decode(errors="replace")
    os.ftruncate(descriptor, 0)
    os.lseek(descriptor, 0, os.SEEK_SET)  # Or the next write leaves a hole of zeros before it.
    return text if len(text) <= LOG_BYTES else _shortened(text)


def _shortened(log: str) -> str:
    """The reason for a death comes before the stack traces, Rust's and Python's, and they can be long."""
    said, fatal, stack = log.partition("Fatal Python error")
    part = LOG_BYTES // 4
    if len(said) > 3 * part:
        start = said.rfind("\n", 0, max(said.find(" panicked at "), 0)) + 1
        said = said[start:]
    if len(said) > 3 * part:
        said = f"{said[:part]}\n...\n{said[-2 * part :]}"
    return said + fatal + stack[:part]


def main(control_descriptor: int, runner_name: str, options: Mapping[str, str], signatures: str) -> NoReturn:
    """The guard. `signatures` are those of the parent's catalogue, pickled by it."""
    ops.adopt(pickle.loads(base64.b64decode(signatures)))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    control = socket.socket(fileno=control_descriptor)
    control.set_inheritable(False)
    processes.adopt_orphans()
    try:
        for preload in (processes.HAS_PROC, False):
            if not _guard_a_host(control, runner_name, options, preload):
                break
    finally:
        os._exit(0)


def _guard_a_host(control: socket.socket, runner_name: str, options: Mapping[str, str], preload: bool) -> bool:
    """Returns when the host or the parent has gone, and says whether the host went while it was preloading."""
    preloading = mmap.mmap(-1, 1)
    if not (host := os.fork()):
        _become_host(control, runner_name, options, preloading if preload else None)
    hang_up = select.poll()
    hang_up.register(control, select.POLLHUP)  # The commands are the host's to read.
    try:
        while not hang_up.poll(_GUARD_MILLISECONDS):
            while ended := os.waitpid(-1, os.WNOHANG)[0]:
                if ended == host:
                    return bool(preloading[0])
        if not processes.HAS_PROC:
            os.waitpid(host, 0)  # Only the host can find its worker, and it has seen the parent go too.
        return False
    finally:
        processes.kill_descendants()


def _become_host(
    control: socket.socket, runner_name: str, options: Mapping[str, str], preloading: mmap.mmap | None
) -> NoReturn:
    try:
        loaded: type[Runner] | CannotStart
        try:
            loaded = load_runner(runner_name)
        except BaseException as error:
            loaded = explain(error)
        if preloading is not None and not isinstance(loaded, CannotStart) and loaded.preload is not Runner.preload:
            preloading[0], before = True, processes.unforkable_state()
            loaded.preload(options)
            if processes.unforkable_state() != before:
                os._exit(0)
            preloading[0] = False
        gc.freeze()  # Or each fork would copy the implementation's objects just to look for garbage among them.
        _fork_workers(control, loaded, options)
    finally:
        os._exit(0)  # The implementation's exit handlers are slow, and have nothing to save.


def _fork_workers(control: socket.socket, loaded: type[Runner] | CannotStart, options: Mapping[str, str]) -> None:
    worker = 0
    try:
        while True:
            command, descriptors, _, _ = socket.recv_fds(control, 1, 1)
            if command == FORK:
                if not (worker := os.fork()):
                    _become_worker(control, descriptors[0], loaded, options)
                os.close(descriptors[0])
                control.sendall(NUMBER.pack(worker))
            elif command == REAP:
                status, worker = _reap(worker), 0
                control.sendall(NUMBER.pack(status))
            else:
                break
    finally:
        if worker:
            _reap(worker)


def _reap(worker: int) -> int:
    processes.kill(worker)
    return os.waitstatus_to_exitcode(os.waitpid(worker, 0)[1])


def _become_worker(control: socket.socket, descriptor: int, loaded: Any, options: Mapping[str, str]) -> None:
    status = 1
    try:
        os.setpgid(0, 0)
        control.close()
        faulthandler.enable()
        channel = socket.socket(fileno=descriptor)
        channel.set_inheritable(False)
        try:
            runner = loaded if isinstance(loaded, CannotStart) else loaded.opened(options)
            hello = runner if isinstance(runner, CannotStart) else Hello.of(runner)
        except BaseException as error:
            runner = hello = explain(error)
        take_log(2)
        channel.sendall(frame(hello))
        if isinstance(runner, Runner):
            _serve(runner, channel, channel.makefile("rb"))
        status = 0
    except SystemExit as ended:
        status = ended.code if isinstance(ended.code, int) else 1
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(status)


def _serve(runner: Runner, channel: socket.socket, requests: BinaryIO) -> None:
    """Answers each group as soon as it is done, so that the parent knows which one a crash belongs to."""
    while header := requests.read(NUMBER.size):
        for payloads in pickle.loads(requests.read(*NUMBER.unpack(header))):
            outcomes = run_group(runner, payloads)
            sys.stdout.flush()
            channel.sendall(frame((outcomes, take_log(2), runner.spent)))
            if runner.spent:
                return

"""The parent side of isolation: runs payloads in a child process, and turns its death into an outcome."""

import base64
import contextlib
import json
import os
import pickle
import select
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from math import inf
from typing import Any, Protocol

import psutil

from opconform.cases.ops import OPS, declaration
from opconform.harness.execution.logs import last_words
from opconform.targets import host
from opconform.targets.host import NUMBER, CannotStart, Hello
from opconform.targets.outcomes import Crashed, Hung, Outcome
from opconform.targets.runner import Calls, Runner

_CALLS_PER_TIMEOUT = 4
"""A longer sequence gets more time, since each of its calls may be compiled."""
_START_SECONDS = 300
_CLOSE_SECONDS = 20
_WATCH_SECONDS = 0.05
_MOST_LOG_BYTES = 2**24

# Loads our light packages from where they are, so that the child sees none of our dependencies, only its own.
_BOOTSTRAP = """\
import sys
if sys.version_info < (3, 10):
    sys.exit("its Python is older than 3.10")
import importlib.util, json, os
places, arguments = json.loads(sys.argv.pop())
sys.path[:] = [entry for entry in sys.path if entry]
for name, folder in places:
    spec = importlib.util.spec_from_file_location(name, os.path.join(folder, "__init__.py"))
    sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[name])
import opconform.targets.host as host
host.main(*arguments)
"""
_ENVIRONMENT = {
    "PYTHONUNBUFFERED": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_WAIT_POLICY": "PASSIVE",  # Spinning threads would take the cores from the other workers.
    "ORT_DISABLE_TELEMETRY": "1",  # Also for function modules that wrap these two.
    "OPENVINO_TELEMETRY_OPTOUT": "1",
}


class StartError(Exception):
    def __init__(self, why: CannotStart) -> None:
        self.why = why


@dataclass(frozen=True)
class Reply:
    outcomes: Outcome | list[Outcome]
    """One for each case of the group, or one for a group that failed as a whole."""
    log: str = ""
    last: bool = False
    """Whether the worker ended with this group."""


class Worker(Protocol):
    def start(self) -> Hello: ...

    def run(self, groups: Sequence[Sequence[Any]], timeout: float) -> Generator[Reply]: ...

    def retire(self) -> object: ...

    def close(self) -> None: ...


class InProcessWorker:
    """No isolation, so that a debugger sees the target."""

    def __init__(self, runner: str, options: Mapping[str, str], environment: Mapping[str, str]) -> None:
        self._name, self._options, self._environment = runner, options, environment
        self._runner: Runner | None = None

    def start(self) -> Hello:
        if self._runner is None:
            os.environ.update(_ENVIRONMENT | dict(self._environment))
            try:
                self._runner = host.load_runner(self._name).opened(self._options)
            except Exception as error:
                raise StartError(host.explain(error)) from error
        return Hello.of(self._runner)

    def run(self, groups: Sequence[Sequence[Any]], timeout: float) -> Generator[Reply]:
        if self._runner is None:
            self.start()
        assert self._runner is not None
        for payloads in groups:
            yield Reply(host.run_group(self._runner, payloads))

    def retire(self) -> None:
        self._runner = None

    close = retire


class IsolatedWorker:
    def __init__(
        self, python: str, runner: str, options: Mapping[str, str], environment: Mapping[str, str], memory: int
    ) -> None:
        """`memory` is how many bytes a worker may take on top of what it started with."""
        self._python, self._runner, self._options, self._environment = python, runner, options, environment
        self._memory = memory
        self._host: subprocess.Popen[bytes] | None = None
        self._channel: socket.socket | None = None

    def start(self) -> Hello:
        """Makes sure that a worker is running."""
        if self._channel is not None:
            return self._hello
        if self._host is None or self._host.poll() is not None:
            self.close()
            self._start_host()
        self._channel, theirs = socket.socketpair()
        self._received = bytearray()
        self._poll = select.poll()
        self._poll.register(self._channel, select.POLLIN)
        with theirs:
            pid = self._command(host.FORK, theirs.fileno())
        try:
            if pid is None:
                raise _DiedError
            self._process, self._ceiling = psutil.Process(pid), inf
            hello = self._receive(_START_SECONDS)
            if isinstance(hello, Hello):
                self._ceiling = self._process.memory_info().rss + self._memory
        except (_DiedError, psutil.NoSuchProcess) as died:
            reply = self._post_mortem(died)
            ending = reply.outcomes.message if isinstance(reply.outcomes, Crashed) else "no answer"
            hello = CannotStart(f"it ended while starting ({last_words(reply.log) or ending})", missing=pid is None)
        if not isinstance(hello, Hello):
            self.close()
            raise StartError(hello)
        self._hello: Hello = hello
        return hello

    def _start_host(self) -> None:
        self._log = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115
        places = [
            (name, os.path.dirname(str(import_module(name).__file__)))
            for name in ("opconform", "opconform.cases", "opconform.targets")
        ]
        self._control, theirs = socket.socketpair()
        self._control.settimeout(_START_SECONDS)
        signatures = base64.b64encode(pickle.dumps([declaration(op).signature() for op in OPS], 4)).decode()
        arguments = json.dumps([places, [theirs.fileno(), self._runner, dict(self._options), signatures]])
        with theirs:
            try:
                self._host = subprocess.Popen(
                    [self._python, "-c", _BOOTSTRAP, arguments],
                    stdin=subprocess.DEVNULL,
                    stdout=self._log,
                    stderr=self._log,
                    pass_fds=[theirs.fileno()],
                    env=_ENVIRONMENT | dict(os.environ) | dict(self._environment),
                    start_new_session=True,  # Ctrl-C is ours to handle; it must not look like the target crashing.
                )
            except OSError as error:
                self._control.close()
                self._log.close()
                raise StartError(CannotStart(f"{self._python} does not run: {error.strerror}", missing=True)) from error

    def _command(self, command: bytes, *descriptors: int) -> int | None:
        """The host's answer, or None if it is gone."""
        try:
            socket.send_fds(self._control, [command], descriptors)
            answer = self._control.recv(NUMBER.size)
        except OSError as error:
            if command == host.FORK and isinstance(error, TimeoutError):
                self.close()
                raise StartError(CannotStart(f"it did not load within {_START_SECONDS} s")) from None
            return None
        return NUMBER.unpack(answer)[0] if answer else None

    def run(self, groups: Sequence[Sequence[Any]], timeout: float) -> Generator[Reply]:
        """A reply for each group, in order. After a crash or a hang, the rest go to a fresh worker."""
        done, sent, window = 0, 0, len(groups)
        try:
            while done < len(groups):
                self.start()
                assert self._channel is not None
                sent, window = min(done + window, len(groups)), 2 * window
                with contextlib.suppress(ConnectionError):  # Its death is seen below.
                    self._channel.sendall(host.frame(groups[done:sent]))
                while done < sent and self._channel is not None:
                    try:
                        reply = Reply(*self._receive(_time_for(groups[done], timeout), waiting=sent - done))
                    except _DiedError as died:
                        reply = self._post_mortem(died)
                    if reply.last:
                        self.retire()
                        sent, window = done + 1, 4  # Where one case crashed, more will: send the rest few at a time.
                    done += 1
                    yield _with_reason(reply)
        finally:
            if done < sent or self._has_leaked():
                self.retire()

    def _has_leaked(self) -> bool:
        """Memory that many cases left behind must not be blamed on the one that crosses the limit."""
        with contextlib.suppress(psutil.Error):
            return self._channel is not None and self._process.memory_info().rss > self._ceiling - self._memory / 2
        return True

    def _receive(self, timeout: float, waiting: int = 1) -> Any:
        assert self._channel is not None
        received, began = self._received, time.monotonic()
        while True:
            if len(received) >= NUMBER.size and len(received) >= (end := NUMBER.size + NUMBER.unpack_from(received)[0]):
                message = pickle.loads(memoryview(received)[NUMBER.size : end])
                del received[:end]
                return message
            if waiting > 16 and not received:
                time.sleep(0.001)  # Waking for each of many quick replies would cost more than they do.
            if not self._poll.poll(_WATCH_SECONDS * 1000):
                self._watch(time.monotonic() - began, timeout)
                continue
            try:
                chunk = self._channel.recv(2**18)
            except ConnectionError:
                chunk = b""
            if not chunk:
                raise _DiedError
            received += chunk

    def _watch(self, waited: float, timeout: float) -> None:
        if waited > timeout:
            raise _DiedError(Hung(timeout))
        if os.fstat(self._log.fileno()).st_size > _MOST_LOG_BYTES:
            self._log.truncate(0)
        try:
            if self._process.status() == psutil.STATUS_ZOMBIE:  # Its own children may hold the channel open.
                raise _DiedError
            used = self._process.memory_info().rss
        except psutil.NoSuchProcess as gone:
            raise _DiedError from gone
        if used > self._ceiling:
            raise _DiedError(Crashed.runaway(f"it took more than {self._memory >> 20} MiB"))

    def _post_mortem(self, died: Exception) -> Reply:
        if isinstance(died, _DiedError) and died.args:
            _kill_family(self._process)
        status = self.retire()
        log = host.take_log(self._log.fileno())
        if isinstance(died, _DiedError) and died.args:
            return Reply(died.args[0], log, last=True)
        if status is not None and status >= 0:
            return Reply(replace(Crashed.of_process(status), status=status), log, last=True)
        return Reply(Crashed.of_process(status or -signal.SIGKILL), log, last=True)

    def retire(self) -> int | None:
        """Ends the worker, so that the next case gets a fresh one, and returns its exit status."""
        if self._channel is None:
            return None
        channel, self._channel = self._channel, None
        with channel:
            status = self._command(host.REAP)
        if status is None and hasattr(self, "_process") and self._process.is_running():
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)  # The host that would have done this is gone.
        return status

    def close(self) -> None:
        if self._host is None:
            return
        process, self._host = self._host, None
        self._control.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(_CLOSE_SECONDS)
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        self._log.close()
        if self._channel is not None:
            self._channel.close()
            self._channel = None


def _time_for(group: Sequence[Any], timeout: float) -> float:
    """A batch that hangs is waited for again at each halving, so it gets little more than one case does."""
    calls = max((len(each.payloads) for each in group if isinstance(each, Calls)), default=1)
    return timeout * min(1 + (len(group) - 1) / 32, 3) * max(calls / _CALLS_PER_TIMEOUT, 1)


def _with_reason(reply: Reply) -> Reply:
    """A program that gives up says why, and then exits."""

    def explained(outcome: Outcome) -> Outcome:
        if isinstance(outcome, Crashed) and outcome.status is not None and (said := last_words(reply.log)):
            return replace(outcome, said=said)
        return outcome

    if not reply.log:
        return reply
    outcomes = reply.outcomes
    return replace(
        reply, outcomes=list(map(explained, outcomes)) if isinstance(outcomes, list) else explained(outcomes)
    )


def _kill_family(worker: psutil.Process) -> None:
    """What hangs may be a child in a session of its own, which would otherwise take a core until the run ends."""
    with contextlib.suppress(psutil.Error):
        for process in (worker, *worker.children(recursive=True)):
            with contextlib.suppress(psutil.Error):
                process.kill()


class _DiedError(Exception):
    """The worker is dead, or must be killed. It may carry the outcome."""

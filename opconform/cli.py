"""The command line. Each command's module is imported only when it runs."""

import argparse
import signal
import sys
import time
import traceback
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from opconform import __version__, options, streams
from opconform.cases.errors import InputError

_EPILOG = (
    "Exit status: 0 nothing new; 1 new findings or lost coverage; "
    "2 bad usage, a target unavailable, nothing checked, or our own error."
)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="opconform", description="Conformance tests for select, gather and shape ops.", epilog=_EPILOG
    )
    parser.add_argument("--version", action="version", version=f"opconform {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> options.Add:
        return commands.add_parser(
            name, help=summary, description=summary, epilog=_EPILOG, allow_abbrev=False
        ).add_argument

    add = command("init", "write a project's settings and a nightly workflow")
    options.add_target(add)

    add = command("run", "search for bugs with generated cases")
    options.add_run(add)
    options.add_strict(add)
    add(
        "-n",
        dest="workers",
        default="auto",
        metavar="WORKERS",
        help="parallel workers (default: one per core, up to 8)",
    )
    add("--tx", action="append", default=[], metavar="SPEC", help="a pytest-xdist worker, such as ssh=HOST")

    add = command("replay", "run case files, .onnx models or ONNX test-data folders")
    add("files", nargs="+", type=Path, metavar="FILE_OR_DIR")
    options.add_target(add)
    options.add_op_file(add)
    add("--shrink", action="store_true", help="reduce each failing case")
    add("--in-process", action="store_true", help="run the target in this process, for a debugger")
    options.add_judging(add)
    add("--out", type=Path, metavar="DIR", help="where results go (default: results, or results-replay beside a run's)")

    add = command("check", "try the nodes of your own ONNX model, with their real shapes")
    add("model", type=Path, metavar="MODEL.onnx")
    options.add_target(add)
    add(
        "--dim",
        action="append",
        default=[],
        metavar="NAME=N,N",
        help="sizes for a symbolic extent; may be repeated (default: boundary sizes)",
    )
    options.add_op_file(add)
    options.add_timeout(add)
    add("--out", type=Path, metavar="DIR", help="where results go (default: results-check)")

    add = command("bisect", "find the release in which a case began to fail, or was fixed")
    add("file", type=Path, metavar="FILE")
    add("--target", required=True, metavar="T", help="NAME[,option=value...]")
    add("--from", dest="first", required=True, metavar="VERSION", help="the release at one end")
    add("--to", dest="last", required=True, metavar="VERSION", help="the release at the other end")
    options.add_op_file(add)
    options.add_timeout(add)

    add = command("promote", "keep findings as regression fixtures")
    add("files", nargs="+", type=Path, metavar="FINDING_FILE_OR_RESULTS_DIR")
    options.add_op_file(add)
    add("--to", type=Path, metavar="DIR", help="the regressions folder (default: the project's)")
    add("--known", type=Path, metavar="FILE", help="also record each as a known failure in this file")
    add(
        "--target",
        action="append",
        default=[],
        metavar="T",
        help="where to probe, with --known (default: as it was run from here)",
    )
    add("--reason", metavar="TEXT", help="why it is known; needed with --known")

    add = command("prune", "delete the known failures that are stale")
    add(
        "--known",
        action="append",
        default=[],
        type=Path,
        metavar="FILE",
        help="a file to prune (default: the project's)",
    )
    options.add_target(add)
    options.add_op_file(add)
    options.add_timeout(add)

    add = command("export", "write a standalone reproducer and a bug report")
    add("file", type=Path, metavar="FILE")
    options.add_op_file(add)
    add("--target", metavar="T", help="the target to write it for (default: the finding's)")
    options.add_timeout(add)
    add("--out", type=Path, metavar="DIR", help="the folder to write it in (default: bug-NAME, after the file)")

    add = command("report", "merge results, and write the HTML, JUnit and Markdown reports")
    add("folders", nargs="+", type=Path, metavar="RESULTS_DIR")
    add("--out", type=Path, metavar="DIR", help="where the reports go (default: the one folder given, or results)")
    add("--baseline", type=Path, metavar="RESULTS_DIR", help="hold the coverage of the whole to an earlier run's")
    options.add_accept_fall(add)
    options.add_strict(add)

    command("targets", "list the targets, their options, and what is ready")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    began = time.time()
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    streams.protect()
    try:
        arguments = _parser().parse_args(argv, argparse.Namespace(began=began))
        status: int = import_module(f"opconform.commands.{arguments.command}").main(arguments)
        return status
    except InputError as error:
        sys.stderr.writelines(f"opconform: {line}\n" for line in str(error).splitlines())
    except KeyboardInterrupt:
        print("opconform: interrupted", file=sys.stderr)
    except OSError as error:
        print(f"opconform: {error}", file=sys.stderr)
    except Exception:
        traceback.print_exc()
        print("opconform: this is an error of our own, not a finding", file=sys.stderr)
    return 2

"""Write fresh, seeded tasks: arithmetic, SAT or reasoning-gym's puzzles."""

import argparse
import json
import os
import sys
from collections.abc import Mapping
from contextlib import redirect_stdout
from typing import Any

from assay import AssayError
from assay_tools.cli.terminal import count, table
from assay_tools.output.writer import Output


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", nargs="?", help="`arithmetic`, `sat`, or a puzzle from --list")
    parser.add_argument("-n", "--count", metavar="N", type=int, default=100, help="how many tasks (default: 100)")
    parser.add_argument(
        "--seed", metavar="S", type=int, default=0, help="the same seed gives the same file (default: 0)"
    )
    parser.add_argument(
        "--set", metavar="KEY=VALUE", action="append", default=[], help="one of the generator's settings; repeatable"
    )
    parser.add_argument("--list", action="store_true", help="print the generators or, with NAME, its settings")
    parser.add_argument("-o", "--output", metavar="OUT", default="-", help="the tasks (default: standard output)")


def run(arguments: argparse.Namespace) -> int:
    from assay_sandbox.puzzle import catalogue, tasks  # every command imports this module

    name = arguments.name
    if arguments.list:
        print(_settings_table(tasks.defaults(name)) if name else "\n".join(tasks.names()))
        return 0
    if name is None:
        raise AssayError("Name a generator. `assay generate --list` prints them.")
    if arguments.count < 1:
        raise AssayError("--count must be 1 or more.")
    config = dict(map(_setting, arguments.set))
    if name in catalogue.PUZZLES and os.environ.get("PYTHONHASHSEED") != "0":
        _restart_with_fixed_hashes(arguments)
    output = Output(arguments.output, [])
    with redirect_stdout(sys.stderr):  # some generators print
        for task in tasks.generate(name, arguments.count, arguments.seed, config):
            output.write([task])
    output.finish()
    print(f"Wrote {count(arguments.count, 'task')}.", file=sys.stderr)
    return 0


def _settings_table(defaults: Mapping[str, Any]) -> str:
    rows = [[key, json.dumps(value, default=str)] for key, value in defaults.items()]
    return table([["setting", "default"], *rows])


def _setting(text: str) -> tuple[str, Any]:
    """Read KEY=VALUE. The value is JSON if it can be, and else text."""
    key, equals, value = text.partition("=")
    if not equals:
        raise AssayError(f"--set takes KEY=VALUE, not {text!r}.")
    try:
        return key, json.loads({"True": "true", "False": "false"}.get(value, value))
    except ValueError:
        return key, value


def _restart_with_fixed_hashes(arguments: argparse.Namespace) -> None:
    """Run the command anew with PYTHONHASHSEED set: some of reasoning-gym's generators walk sets of strings."""
    flags = [f"--{flag}={getattr(arguments, flag)}" for flag in ("count", "seed", "output")]
    flags += [f"--set={setting}" for setting in arguments.set]
    command = [sys.executable, "-P", "-m", "assay_tools", "generate", arguments.name, *flags]
    os.execve(sys.executable, command, os.environ | {"PYTHONHASHSEED": "0"})

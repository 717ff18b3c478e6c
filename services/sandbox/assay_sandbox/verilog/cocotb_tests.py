"""cocotb mode: the task's Python tests drive the response, and the verdict comes from their results file."""

import ast
import os
import sys
from dataclasses import replace
from functools import cache
from importlib.util import find_spec
from xml.etree import ElementTree

from assay.grading import InvalidTaskError, OutageError, shorten
from assay_sandbox.jail import Limits, Program, Run
from assay_sandbox.jail.toolchain import package_paths, python_executable
from assay_sandbox.languages.python import parse_task_code
from assay_sandbox.verilog.design import Design
from assay_sandbox.verilog.icarus import DESIGN_FILE, Icarus, reject_if_failed
from assay_sandbox.verilog.outcome import BOTH_TIERS, DesignOutcome, DesignRejectedError
from assay_sandbox.verilog.reference import Reference
from assay_sandbox.verilog.testbench import data_files

_INSTALL = "pip install 'assay-rewards[cocotb]'"
_RESULTS = "assay/results.xml"
_MODULE = "assay_tests"
# Python starts inside the simulator, where the jail's own way of offering packages does not reach.
_SITE = """
import os, sys
os.mkdir("assay/packages")
for name, path in {paths!r}.items():
    os.symlink(path, "assay/packages/" + name)
sys.path[:] = [each for each in sys.path if not each.endswith("-packages")]  # Landlock lets them be listed, not read
sys.path.append(os.path.abspath("assay/packages"))
"""
_PROBE = "import cocotb\n@cocotb.test()\nasync def passes(dut):\n    pass\n"


class _Runner:
    def __init__(self, icarus: Icarus, packages: tuple[str, ...]) -> None:
        if not icarus.jail.backend.uses_host_tools:
            raise OutageError("cocotb tests need the bubblewrap or the landlock jail.")
        if find_spec("cocotb_tools") is None:
            raise OutageError(f"cocotb 2 is not installed. Install it with: {_INSTALL}")
        from cocotb_tools import config  # optional
        from find_libpython import find_libpython

        if (libpython := find_libpython()) is None:
            raise OutageError("cocotb needs a Python with a shared library. Try: apt-get install libpython3-dev")
        paths = package_paths(("cocotb", "numpy", *packages))
        entry_point = getattr(config, "pygpi_entry_point", str)()  # cocotb 2.0 finds its own
        self._icarus = icarus
        self._base = Program(
            replace(icarus.toolchain, paths=(*icarus.toolchain.paths, libpython, *paths.values()), own_memory_mb=64),
            ["-m", os.path.realpath(config.lib_name_path("vpi", "icarus"))],
            {"assay/sitecustomize.py": _SITE.format(paths=paths).encode()},
            environment={
                "GPI_USERS": f"{libpython};{entry_point}",
                "LIBPYTHON_LOC": libpython,
                "PYGPI_PYTHON_BIN": python_executable(),
                "PYTHONHOME": sys.base_prefix,
                "PYTHONPATH": "assay:.",
                "PYTHONDONTWRITEBYTECODE": "1",
                "COCOTB_TEST_MODULES": _MODULE,
                "COCOTB_RESULTS_FILE": _RESULTS,
                "COCOTB_RANDOM_SEED": "0",
                "COCOTB_ANSI_OUTPUT": "0",
                "TOPLEVEL_LANG": "verilog",
            },
            collect=(_RESULTS,),
        )
        run = self.run(_PROBE, {}, _empty("probe"), Limits(cpu_s=30))
        if _results(run) != {"passes": None}:
            raise OutageError(f"cocotb cannot run a trivial test: {_last_words(run)}")

    def run(self, tests: str, files: dict[str, bytes], design: Design, limits: Limits, **variables: str) -> Run:
        base = self._base
        files = {**files, **base.files, f"assay/{_MODULE}.py": tests.encode(errors="replace")}
        environment = {**base.environment, "COCOTB_TOPLEVEL": design.top, **variables}
        program = replace(base, files=files, environment=environment, limits=limits)
        return self._icarus.simulate({DESIGN_FILE: design.file()}, program)


runner_for = cache(_Runner)


class CocotbTests:
    def __init__(self, reference: Reference, icarus: Icarus, limits: Limits, packages: tuple[str, ...]) -> None:
        self._tests = ast.unparse(parse_task_code(reference.cocotb or "", "cocotb"))
        self._files, self._limits = data_files(reference.sources), limits
        self._runner = runner_for(icarus, packages)
        # An empty design shows whether the tests load at all, and which there are.
        run = self._runner.run(self._tests + _LISTING, self._files, _empty(reference.top), limits)
        if _LISTED not in run.stdout:
            raise InvalidTaskError(f"The cocotb tests do not load: {_last_words(run)}")
        if _LISTED + b" 0\n" in run.stdout:
            raise InvalidTaskError("`cocotb` defines no test.")

    def check(self, design: Design) -> DesignOutcome:
        run = self._runner.run(self._tests, self._files, design, self._limits)
        if run.exceeded or run.exit_code < 0:
            reject_if_failed(run)
        if (results := _results(run)) is None:
            raise DesignRejectedError("runtime_error", "ended the simulation before the tests reported.", BOTH_TIERS)
        if not results:
            raise InvalidTaskError("Every cocotb test is skipped.")
        failed = {name: message for name, message in results.items() if message is not None}
        passed, total = len(results) - len(failed), len(results)
        tests = {name: "wrong_answer" if name in failed else "accepted" for name in results}
        details = {"passed": passed, "total": total, "tests": tests}
        if not failed:
            what = f"passes {'its test' if total == 1 else f'all {total} tests'}."
            return DesignOutcome("accepted", what, "", BOTH_TIERS, 1.0, details)
        name, message = next(iter(failed.items()))
        what = f"passes {passed} of {total} tests. The first to fail is `{name}`."
        tiers = BOTH_TIERS[:1] if any("contains no child object" in each for each in failed.values()) else BOTH_TIERS
        return DesignOutcome("wrong_answer", what, shorten(message, 600), tiers, passed / total, details)


_LISTED = b"assay: tests defined:"
_LISTING = f"""
import os
print({_LISTED.decode()!r}, sum(type(each).__name__ in ("Test", "TestGenerator", "Parameterized")
                                for each in list(globals().values())), flush=True)
os._exit(0)
"""


def _empty(top: str) -> Design:
    return Design(f"module {top}(input unused); endmodule", top)


def _results(run: Run) -> dict[str, str | None] | None:
    """For each test that was not skipped, why it failed."""
    try:
        cases = ElementTree.fromstring(run.files.get(_RESULTS, b"")).iter("testcase")
    except ElementTree.ParseError:
        return None
    results: dict[str, str | None] = {}
    for case in (case for case in cases if case.find("skipped") is None):
        faults = [*case.findall("failure"), *case.findall("error")]
        messages = [each.get("error_msg") or each.get("message") or each.text or "" for each in faults]
        name = case.get("name", "")
        results[f"{name} ({len(results) + 1})" if name in results else name] = messages[0] if messages else None
    return results


def _last_words(run: Run) -> str:
    if run.exceeded and run.failure:
        return f"the simulator {run.failure[1]}."
    lines = (run.stdout + run.stderr)[-20_000:].decode(errors="replace").strip().split("\n")
    return shorten(next((line for line in reversed(lines) if "Error" in line), lines[-1]).strip(), 400)

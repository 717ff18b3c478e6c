"""The suite for Python `test_code`, which runs in one jail while the response runs in another."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from assay.grading import InvalidTaskError, Verdict
from assay_sandbox.code.outcome import PASSED, TestOutcome, crash, extract
from assay_sandbox.code.output_checker import CHECKER_LIMITS, checker_report
from assay_sandbox.code.reference import encoded
from assay_sandbox.code.suites import Suite
from assay_sandbox.code.test_plan import make_plan
from assay_sandbox.jail import Call, Program, Run
from assay_sandbox.languages import python

_REWRITTEN = re.compile(r"__equal__\(actual=(.*), expected=(.*)\)")
_ON_COPIES = re.compile(r"__on_copies__\(([\w.]+(?:\(\)\.\w+)?)\)")


class PythonTests(Suite):
    def prepare(self) -> None:
        reference = self.reference
        try:
            plan = make_plan(reference.test_code or "", reference.setup_code or "", reference.entry_point, self.prompt)
        except (SyntaxError, RecursionError) as error:
            raise InvalidTaskError(f"`test_code` does not compile: {error}.") from None
        self._plan: dict[str, Any] = plan | {"keep_going": self.keep_going, "tolerance": reference.float_tolerance}
        self._entry_name = (reference.entry_point or "").rpartition(".")[2]
        self.size = plan["size"]
        self.names = {self._entry_name} if self._entry_name else set(plan["names"])
        if not self.names:
            raise InvalidTaskError("`test_code` uses nothing that a response would define, so anything would pass.")
        self._setup = python.shared_setup(reference.setup_code or "", self._entry_name)
        toolchain = python.toolchain_for(plan["source"], self.language.settings, python.CHECKER_MODULES, trusted=True)
        limits = replace(
            self.limits, cpu_s=self.limits.cpu_s + 1, memory_mb=max(self.limits.memory_mb, CHECKER_LIMITS.memory_mb)
        )
        self._checker = Program(toolchain, Call(python.CHECKER, "run_tests", (self._plan,)), limits=limits)

    def run(self, source: str) -> Iterator[TestOutcome]:
        source, setup = python.with_prompt(source, self._setup, self.prompt, self._entry_name)
        uses_numpy = "numpy" if "numpy" in self._checker.toolchain.modules else ""
        candidate = Program(
            python.toolchain_for(source + setup + uses_numpy, self.language.settings, python.CANDIDATE_MODULES),
            Call(python.CANDIDATE, "serve", (setup, self._plan["copied_classes"])),
            {python.Python.source_file: encoded(source)},
            limits=self.limits,
        )
        checker = self._checker
        if "numpy" in candidate.toolchain.modules:  # arrays may cross
            checker = replace(
                checker,
                toolchain=python.toolchain_for("numpy", self.language.settings, python.CHECKER_MODULES, trusted=True),
            )
        checking, running = self.language.jail.run_linked(checker, candidate)
        report = checker_report(checking)
        failure = self._failure(report, checking, running)
        if failure is None:
            yield from [PASSED] * self.size
            return
        outcomes = (report or {}).get("outcomes", [])[: self.size]
        if all(outcomes):  # the failure came after them
            outcomes = [*outcomes[: self.size - 1], False]
        yield from (PASSED if passed else failure for passed in outcomes)

    def _failure(self, report: dict[str, Any] | None, checking: Run, running: Run) -> TestOutcome | None:
        # A candidate that was only stopped because its checker had ended did nothing wrong.
        stopped = running.was_stopped and report is not None and not report.get("lost")
        crashed = None if stopped else crash(running)
        if report is None:
            return crashed or crash(checking) or TestOutcome("runtime_error", "ended the tests early")
        if (first := report["failure"]) is None:
            if report["completed"] and not report["calls"] and self._plan["must_call"]:
                raise InvalidTaskError("`test_code` never calls the response, so anything would pass.")
            return crashed or (
                None if report["completed"] else TestOutcome("runtime_error", "exited before the tests ended")
            )
        if first["missing_module"]:
            raise InvalidTaskError(
                f"`test_code` cannot run: {first['error']}. The setting sandbox_packages adds packages."
            )
        evidence = {"Test": self._test_at(first["line"])} if first["line"] else {}
        if first["traceback"] is None:
            return TestOutcome("wrong_answer", "failed a test", evidence | {"Result": extract(first["error"])})
        verdict: Verdict = "memory_limit" if first["out_of_memory"] else "runtime_error"
        return TestOutcome(
            verdict, "raised an exception", evidence | {"Error": extract(first["traceback"] + first["error"])}
        )

    def _test_at(self, line: int) -> str:
        text = self._plan["source"].split("\n")[line - 1].strip()
        if len(text) < 10_000 and (parts := _REWRITTEN.fullmatch(text)):
            text = f"assert {parts[1]} == {parts[2]}"
        return extract(_ON_COPIES.sub(r"\1", text))

"""Where a run's rewards come from: an embedded engine or a server."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from assay._contract import Result
from assay._errors import AssayError
from assay._files.names import grader_named
from assay._no_answer import NoAnswerWatch
from assay._open_transport import open_transport
from assay._settings import Settings
from assay_trainer.problems import Problem

PROBED_PROBLEMS = 4
_PROBES = [{"text": "1", "tokens": 1}, {"text": "2", "tokens": 1}]

_log = logging.getLogger("assay")


class Rewards:
    """Grades the policy's responses, and warns once if nearly all are `no_answer`. Our own probes do not count."""

    def __init__(self, url: str | None, settings: Settings) -> None:
        self.families = settings.families
        self._transport = open_transport(url, settings)
        self._no_answer = NoAnswerWatch()

    @cached_property
    def _graders(self) -> set[str]:
        return {grader["name"] for grader in self._transport.graders()}

    def respell(self, problems: list[Problem]) -> None:
        """Give each problem's grader the spelling under which it is on offer."""
        for position, problem in enumerate(problems):
            grader = grader_named(problem.grader, lambda: self._graders)
            if grader != problem.grader:
                problems[position] = replace(problem, grader=grader)

    def probe(self, problems: Sequence[Problem]) -> None:
        """Try a few problems, to find a wrong URL, grader, column or option before the first rollouts."""
        stride = max(1, len(problems) // PROBED_PROBLEMS)
        tasks = [problem.task(_PROBES) for problem in problems[::stride][:PROBED_PROBLEMS]]
        results = self._transport.submit(tasks).result()
        if all(result.status != "graded" for result in results):
            domain = problems[0].domain
            raise AssayError(f"No problem that was tried from {domain!r} can be graded. {results[0].feedback}")

    def score(self, tasks: list[Any]) -> list[Result]:
        results = self._transport.submit(tasks).result()
        if warning := self._no_answer.note(results):
            _log.warning("%s", warning)
        return results

    def close(self) -> None:
        self._transport.close()
        if warning := self._no_answer.final_note():
            _log.warning("%s", warning)

"""Which results are samples of one problem."""

from collections.abc import Iterator
from typing import NamedTuple

from assay._contract import Result


class Mark(NamedTuple):
    """What the figures need of one result."""

    reward: float | None
    correct: bool | None
    outcome: str
    """The verdict or, with no grade, the status."""
    answer: str | None


class Group:
    """The responses to one problem."""

    __slots__ = ("feedback", "grader", "id", "marks", "problem", "started", "task")

    def __init__(self, first: Result, identifier: str, problem: int | None) -> None:
        self.id = identifier
        self.grader = first.grader
        self.task: int | None = first.task
        """None for rows of one response each that were put together."""
        self.problem = problem
        """A hash of the prompt and reference, for a task with no id of its own."""
        self.started = False
        """Whether its first response has come, which in a stream need not be the first to."""
        self.marks: list[Mark] = []
        self.feedback: str | None = None
        """That of the first failure, kept only for a comparison."""


class Groups:
    """Sorts results into groups: a task with several responses, or the tasks of one response that share an id."""

    def __init__(self) -> None:
        self.all: list[Group] = []
        self._latest: dict[str, Group] = {}

    def group_for(self, run: list[Result], problem: int | None) -> Group:
        """The group of some consecutive results of one task. A stream may give the rest of them later."""
        first = run[0]
        identifier = str(first.id)
        has_own_id = identifier != str(first.task)
        has_first_response = any(result.index == 0 for result in run)
        group = self._latest.get(identifier)
        if group and group.grader == first.grader:
            starts_again = has_first_response and group.started
            if group.task == first.task and not starts_again:
                group.started = group.started or has_first_response
                return group
            is_of_lone_responses = group.task is None or (len(group.marks) == 1 and group.started)
            is_lone_response = has_first_response and len(run) == 1
            if is_of_lone_responses and is_lone_response and has_own_id:
                group.task = None
                group.problem = None
                return group
            if group.task is None and not has_first_response:
                return group
        group = Group(first, identifier, None if has_own_id else problem)
        group.started = has_first_response
        self._latest[identifier] = group
        self.all.append(group)
        return group

    def borrow_problems(self, others: "Groups") -> None:
        """Take over another run's problems, so that both are grouped alike though the text of only one is known."""
        if len(self.all) == len(others.all) and all(group.problem is None for group in self.all):
            for group, other in zip(self.all, others.all, strict=True):
                group.problem = other.problem if group.id == other.id else None

    def samples(self) -> Iterator[tuple[str | None, list[Mark]]]:
        """Each group's grader and marks. Lone responses with no id are put together by their prompt and reference."""
        by_problem: dict[tuple[str | None, int], list[Mark]] = {}
        for group in self.all:
            if group.problem is None or len(group.marks) > 1:
                yield group.grader, group.marks
            else:
                by_problem.setdefault((group.grader, group.problem), []).extend(group.marks)
        yield from ((grader, marks) for (grader, _), marks in by_problem.items())

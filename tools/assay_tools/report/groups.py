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
    __slots__ = ("feedback", "grader", "id", "marks", "problem", "started", "task")

    def __init__(self, first: Result, identifier: str, problem: int | None) -> None:
        self.id = identifier
        self.grader = first.grader
        self.task: int | None = first.task
        """None for rows of one response each that were put together."""
        self.problem = problem
        """A hash of the prompt and reference, for a task with no id of its own."""
        self.started = False
        self.marks: list[Mark] = []
        self.feedback: str | None = None
        """Of the first failure, kept only for a comparison."""


class Groups:
    """A task with several responses is a group. So are the tasks of one response that share an id."""

    def __init__(self) -> None:
        self.all: list[Group] = []
        self._latest: dict[str, Group] = {}

    def group_for(self, run: list[Result], problem: int | None) -> Group:
        """`run` is consecutive results of one task. A stream gives the rest of them later."""
        first = run[0]
        identifier = str(first.id)
        has_own_id = identifier != str(first.task)
        starts = any(result.index == 0 for result in run)
        group = self._latest.get(identifier)
        if group and group.grader == first.grader:
            if group.task == first.task and not (starts and group.started):
                group.started |= starts
                return group
            is_loose = group.task is None or (len(group.marks) == 1 and group.started)
            if is_loose and starts and len(run) == 1 and has_own_id:
                group.task = group.problem = None
                return group
            if group.task is None and not starts:
                return group
        group = self._latest[identifier] = Group(first, identifier, None if has_own_id else problem)
        group.started = starts
        self.all.append(group)
        return group

    def borrow_problems(self, others: "Groups") -> None:
        """So that two runs of one file are grouped alike, though the text of only one is known."""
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

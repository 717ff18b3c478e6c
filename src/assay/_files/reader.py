"""A file of tasks, in any format and layout, as a stream of batches."""

import os
from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any

from assay._contract import TASK_FIELDS
from assay._errors import AssayError, InvalidTaskError
from assay._files.json_rows import Row
from assay._files.layout import Layout, LayoutError, Wishes
from assay._files.names import follow, plain
from assay._files.problems import Problems
from assay._files.rows import RowFile
from assay._transport import Unreadable, task_id

_FIELDS = frozenset(TASK_FIELDS)
_LAYOUTS_KEPT = 1000
_LAYOUTS_TOLD = 5


class TaskFile:
    """`tell` hears which columns are used, where they do not have a task's own names."""

    def __init__(
        self,
        path: str,
        wishes: Wishes,
        *,
        problems: Problems | None = None,
        tell: Callable[[str], None] | None = None,
        name: str | None = None,
    ) -> None:
        named = [plain(field.partition(".")[0]) for field in wishes.fields.values()]
        self.file = RowFile(path, name=name, also_known=named)
        self._wishes, self._problems, self._tell = wishes, problems, tell
        self._layouts: dict[tuple[str, ...], Layout] = {}
        self._told: set[str] = set()
        self._started = False

    @property
    def identities(self) -> list[os.stat_result]:
        """Of the files that are read, which must never be written."""
        return [self.file.identity, *([self._problems.identity] if self._problems else [])]

    def close(self) -> None:
        self.file.close()

    def tasks(self) -> Iterator[Row]:
        return chain.from_iterable(self.batches())

    def batches(self) -> Iterator[list[Row]]:
        return (list(map(self.task, rows)) for rows in self.file.batches(self._wishes.fields.get("response")))

    def task(self, row: Row) -> Row:
        if isinstance(row, Unreadable):
            return row
        try:
            return self._task(row)
        except InvalidTaskError as error:
            if isinstance(error, LayoutError) and not self._started:
                raise AssayError(f"{self.file.name}: {error}") from None
            return Unreadable(str(error), self._what_is_known(row))
        finally:
            self._started = True

    def _task(self, row: dict[str, Any]) -> Row:
        from_text = self.file.is_table
        if self._problems:
            row, from_text = self._problems.joined(row), from_text or self._problems.is_table
        if from_text or self._wishes.fields or not _FIELDS.issuperset(row):
            layout = self._layout(tuple(row))
            if layout.lacks_response and (self.file.is_table or self.file.parquet):
                raise LayoutError(layout.no_response())
            task = layout.task(row, from_text=from_text)
            if layout.lacks_response:
                return Unreadable(layout.no_response(), task)
        else:
            task = row | {"grader": self._wishes.grader} if row.get("grader") is None else row
        if "reference" in self._wishes.parts and (task.get("grader") is None or "reference" not in task):
            if "reference" not in task and "task_id" in map(plain, row) and task.get("grader") in (None, "code"):
                return Unreadable("The row has a `task_id` but no tests. Name the problem file with --problems.", task)
            if task.get("grader") is None:
                return Unreadable("The row names no `grader`. Name one for such rows with --grader.", task)
        return task

    def _layout(self, names: tuple[str, ...]) -> Layout:
        if (layout := self._layouts.get(names)) is None:
            layout = Layout(names, self._wishes)
            if len(self._layouts) < _LAYOUTS_KEPT:
                self._layouts[names] = layout
            if (
                self._tell
                and (note := layout.describe())
                and note not in self._told
                and len(self._told) < _LAYOUTS_TOLD
            ):
                self._told.add(note)
                self._tell(f"Columns of {self.file.name}: {note}.")
        return layout

    def _what_is_known(self, row: dict[str, Any]) -> dict[str, Any]:
        """So that a row that makes no task still gets its id, and a result for each response."""
        parts = [part for part in ("id", "response") if part in self._wishes.parts]
        try:
            layout = Layout(tuple(row), Wishes(fields=self._wishes.fields, parts=parts))
            return {name: value for name, value in layout.task(row, from_text=False).items() if name != "metadata"}
        except InvalidTaskError:
            return {"id": follow(row, "id")}


def id_of(task: Row, position: int) -> str | int:
    """The id that the task's results carry."""
    identifier = task_id(task.known if isinstance(task, Unreadable) else task, position)
    return position if identifier is None else identifier

"""A source's problems. The rows are read as `assay score` reads them; the run's file then has the last word."""

import logging
import os
from collections.abc import Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from assay._errors import AssayError, InvalidTaskError
from assay._files.json_rows import Row
from assay._files.layout import LayoutError
from assay._files.layout_options import LayoutOptions
from assay._files.names import PROMPT_COLUMNS, follow, free_name, plain
from assay._files.reader import TaskFile
from assay._responses import read_prompt
from assay._transport import Unreadable, encode_fields
from assay._verl_rows import grader_for, task_fields
from assay_trainer.config import Source

Prompt = str | list[dict[str, Any]]

MAX_COLUMN_BYTES = 2**16
"""The largest value of another column that joins the metadata, which each result and saved rollout repeats."""
_NEED_NO_REFERENCE = ("format", "judge", "pairwise", "process", "reward_model")
"""No column is guessed to be the reference for these graders: one that they were not meant to see changes rewards."""

_log = logging.getLogger("assay")


@dataclass(frozen=True, slots=True)
class Problem:
    """A task that still lacks its responses."""

    domain: str
    """The name of its source in the run's file."""
    id: str | int
    grader: str
    prompt: Prompt
    reference: Any
    options: Mapping[str, Any]
    metadata: Mapping[str, Any] = field(default_factory=dict)

    def task(self, responses: list[Any], **metadata: Any) -> dict[str, Any]:
        """The task that grades these responses. Keywords are added to its metadata."""
        return {
            "id": self.id,
            "grader": self.grader,
            "prompt": self.prompt,
            "reference": self.reference,
            "options": self.options,
            "responses": responses,
            "metadata": {"domain": self.domain, **self.metadata, **metadata},
        }


def read_problems(
    domain: str, source: Source, folder: Path, *, chat: bool, one_of_several: bool = False, section: str = "data"
) -> list[Problem]:
    """Read a source, whose path starts from `folder`. Any row that cannot be read stops the run before it begins.

    `section` is where the source stands in the run's file. In a run that trains on several, `metadata.domain` tells
    them apart, and so is not the rows' to set.
    """
    path = folder / Path(source.path).expanduser()
    problems: list[Problem] = []
    with closing(_ProblemFile(path, domain, source, section, chat=chat, one_of_several=one_of_several)) as file:
        for position, row in enumerate(file.tasks.file.rows()):
            try:
                problems.append(file.problem(row, position))
            except InvalidTaskError as error:
                raise AssayError(f"Row {position + 1} of {path}: {error}") from None
    if not problems:
        raise AssayError(f"{path} holds no problems.")
    return problems


class _ProblemFile:
    """Makes problems of a source's rows."""

    def __init__(
        self, path: Path, domain: str, source: Source, section: str, *, chat: bool, one_of_several: bool
    ) -> None:
        self._path = path
        self._domain = domain
        self._source = source
        self._chat = chat
        self._one_of_several = one_of_several
        self._told: set[str] = set()
        columns = {"prompt": source.prompt_column, "reference": source.reference_column}
        keys = {"grader": "grader", "prompt": "prompt_column", "reference": "reference_column"}
        self._layout = LayoutOptions(
            grader=source.grader,
            fields={part: column for part, column in columns.items() if column != part},
            parts=tuple(columns),
            setting_names={subject: f"{section}.{domain}.{key}" for subject, key in keys.items()},
        )
        self.tasks = TaskFile(str(path.absolute()), self._layout, name=str(path), tell=self._tell)

    def close(self) -> None:
        self.tasks.close()

    def problem(self, row: Row, position: int) -> Problem:
        """Raises InvalidTaskError."""
        if isinstance(row, Unreadable):
            raise InvalidTaskError(row.reason)
        if "prompt" in self._layout.fields and not follow(row, self._source.prompt_column):
            raise self._no_prompt(row)
        id_column = self._id_column(row)
        task = self._task(self._as_configured({name: value for name, value in row.items() if name != id_column}))
        grader = str(task["grader"])
        fields = task_fields(row.get("data_source"), self._reference(row, task), row.get("extra_info"), grader=grader)
        return Problem(
            self._domain,
            position if id_column is None else row[id_column],
            grader,
            self._prompt(row, task.get("prompt")),
            fields["reference"],
            self._source.options | _own_options(fields, task),
            self._metadata(row, task),
        )

    def _id_column(self, row: dict[str, Any]) -> str | None:
        """The column `id`, which a table may spell otherwise. Names such as `task_id` stay in the metadata."""
        for name, value in row.items():
            spelling = plain(name) if self.tasks.file.is_table else name
            if spelling == "id" and type(value) in (str, int):
                return name
        return None

    def _as_configured(self, row: dict[str, Any]) -> dict[str, Any]:
        """Settle, under names that the reader will not second-guess, what training decides otherwise than scoring."""
        for name in ("options", "metadata"):
            if not isinstance(row.get(name), dict | None):  # such as a question's choices
                new_name = free_name(name, row)
                row[new_name] = row.pop(name)
        if grader := self._source.grader or row.get("grader") or _grader_of_data_source(row):
            row = {name: value for name, value in row.items() if plain(name) != "grader"} | {"grader": grader}
        column = self._source.reference_column
        may_be_filled = column in row or column == "reference"
        if grader and may_be_filled and row.get(column) is None and isinstance(row.get("reward_model"), dict):
            row[column] = row.pop("reward_model").get("ground_truth")
        if grader in _NEED_NO_REFERENCE and column == "reference" and column not in map(plain, row):
            row["reference"] = None
        return row

    def _task(self, row: dict[str, Any]) -> dict[str, Any]:
        try:
            task = self.tasks.task_or_raise(row)
        except LayoutError as error:
            is_a_guess = error.part == "reference" and error.part not in self._layout.fields
            if not (is_a_guess and "grader" in row):
                raise
            # The grader may need none. If it does, that is found before the model is loaded.
            self._tell(f"The problems of {self._path} have no reference: {error}")
            task = self.tasks.task_or_raise(row | {"reference": None})
        if isinstance(task, Unreadable) or not task["grader"]:
            setting = self._layout.setting("grader")
            raise InvalidTaskError(f"It names no grader. Set `{setting}`, or give each row a `grader`.")
        return task

    def _reference(self, row: dict[str, Any], task: dict[str, Any]) -> Any:
        """The task's reference. Text in a named column stays whole, but `math` cannot use a worked solution."""
        reference = task.get("reference")
        if "reference" in self._layout.fields and isinstance(reference, str) and task["grader"] != "math":
            return follow(row, self._source.reference_column) or reference
        return reference

    def _prompt(self, row: dict[str, Any], prompt: Any) -> Prompt:
        if not prompt or not read_prompt(prompt).text:
            raise self._no_prompt(row)
        ending = f"\n\n{self._source.instruction}" if self._source.instruction else ""
        if isinstance(prompt, str):
            return [{"role": "user", "content": prompt + ending}] if self._chat else prompt + ending
        if not all(isinstance(message.get("content"), str) for message in prompt):
            raise InvalidTaskError("Each message's `content` must be text.")
        *earlier, last = prompt
        return [*earlier, last | {"content": last["content"] + ending}]

    def _no_prompt(self, row: dict[str, Any]) -> InvalidTaskError:
        for name, value in row.items():
            if plain(name) in PROMPT_COLUMNS | {plain(self._source.prompt_column)} and not value:
                return InvalidTaskError(f"It has no prompt in {name!r}, which is empty.")
        return InvalidTaskError(
            f"It has no prompt in {self._source.prompt_column!r}; its columns are {', '.join(row)}."
            f" Name one with {self._layout.setting('prompt')}."
        )

    def _metadata(self, row: dict[str, Any], task: dict[str, Any]) -> dict[str, Any]:
        """The row's own metadata, and those of its other columns that can travel with each task."""
        own = follow(row, "metadata")
        metadata = {}
        for name, value in _as_object(task.get("metadata")).items():
            if name in _as_object(own) or _can_travel(value):
                metadata[name] = value
            else:
                limit = f"{MAX_COLUMN_BYTES // 2**10} KiB"
                self._tell(
                    f"In {self._path}, `{name}` is left out of the metadata where it is over {limit} or not JSON."
                )
        if metadata.get("domain") is None:
            metadata.pop("domain", None)
        elif self._one_of_several:
            name = free_name("domain", metadata)
            metadata[name] = metadata.pop("domain")
            self._tell(f"The `domain` of {self._path} is `metadata.{name}`, since `metadata.domain` names the source.")
        return metadata

    def _tell(self, note: str) -> None:
        is_main_process = os.environ.get("RANK", "0") == "0"
        if is_main_process and note not in self._told:
            self._told.add(note)
            _log.warning("%s", note)


def _grader_of_data_source(row: dict[str, Any]) -> str | None:
    if "data_source" in row:
        with suppress(InvalidTaskError):  # the reader may know the layout, and otherwise says what is missing
            return grader_for(row["data_source"])
    return None


def _own_options(verl_fields: dict[str, Any], task: dict[str, Any]) -> dict[str, Any]:
    """A row's options: those in verl's `extra_info`, or else its own, where null is one that only other rows set."""
    if isinstance(options := verl_fields.get("options"), dict):
        return options
    return {name: value for name, value in _as_object(task.get("options")).items() if value is not None}


def _as_object(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _can_travel(value: Any) -> bool:
    try:
        return len(encode_fields([value])) <= MAX_COLUMN_BYTES
    except InvalidTaskError:
        return False

"""Which of a row's columns make which part of a task."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from assay._errors import InvalidTaskError
from assay._files.cells import structure_in
from assay._files.names import PROBLEM_COLUMNS, ROLES, follow, plain
from assay._files.problems import benchmark_of, code_fields
from assay._text import shorten
from assay._verl_rows import grader_for, task_fields

_OWN_FIELDS = ("grader", "options", "metadata")
_TEXT_GRADERS = ("math", "choice", "text", "judge")
"""Their references may look like JSON and still be text."""
_OBJECTS = re.compile(r"""\s*(?:\[\s*)?\{\s*["']""")
_WORKED_ANSWER = re.compile(r"\n#### *([^\n]+)\s*\Z")
_NAMES_SHOWN = 20


class LayoutError(InvalidTaskError):
    """No row with these columns can be read until a flag says how."""


@dataclass(frozen=True, kw_only=True)
class Wishes:
    grader: str | None = None
    fields: Mapping[str, str] = field(default_factory=dict)
    """The field that a flag names for a part of the task."""
    parts: Sequence[str] = tuple(ROLES)
    """The parts to look for. Without `response`, the rows are problems, and their known solutions are kept."""


class Layout:
    """Made once for each set of columns."""

    def __init__(self, names: Sequence[str], wishes: Wishes) -> None:
        self._names, self._wishes = names, wishes
        self._columns: dict[str, list[str]] = {}
        for name in names:
            self._columns.setdefault(plain(name), []).append(name)
        is_given = "reference" in self._columns or "reference" in wishes.fields
        self._benchmark = None if is_given else benchmark_of(self._columns)
        has_answer = any(name in self._columns for tier in ROLES["reference"] for name in tier)
        self._is_verl = not is_given and "reward_model" in self._columns
        self._is_verl &= "data_source" in self._columns or not has_answer
        special = ("reference",) if self._benchmark or self._is_verl else ()
        self._sources = {part: found for part in wishes.parts if part not in special and (found := self._find(part))}
        if self._benchmark == "MBPP" and "text" in self._columns:
            self._sources.setdefault("prompt", self._columns["text"])
        self._chat = self._one("messages") if not {"prompt", "response"} <= self._sources.keys() else None
        self._own = {name: column for name in _OWN_FIELDS if (column := self._one(name))}
        used = {self._chat, *self._own.values()}
        used.update(
            name for part, found in self._sources.items() for name in found if part != "id" or plain(name) == part
        )
        if self._benchmark:
            used.update(name for name in names if plain(name) in PROBLEM_COLUMNS)
        if self._is_verl:
            used.update(self._columns["reward_model"])
        if "response" not in wishes.parts:
            used.update(name for name in names if any(plain(name) in tier for tier in ROLES["response"]))
        self._others = [name for name in names if name not in used]
        self._is_foreign = any(plain(name) != "reference" for name in self._sources.get("reference", ()))

    @property
    def lacks_response(self) -> bool:
        return "response" in self._wishes.parts and "response" not in self._sources and not self._chat

    def no_response(self) -> str:
        return f"No column holds the response. Name its field with --response. The columns are: {self._listed()}."

    def describe(self) -> str | None:
        """None if every column is used under its own name."""
        found = {part: " or ".join(names) for part, names in self._sources.items()}
        if self._chat:
            found = {part: self._chat for part in ("response", "prompt") if part in self._wishes.parts} | found
        if self._benchmark or self._is_verl:
            found["reference"] = f"{self._benchmark}'s tests" if self._benchmark else "reward_model.ground_truth"
        if not (self._wishes.grader or "grader" in self._own) and "reference" in self._wishes.parts:
            if self._is_verl:
                found["grader"] = "data_source"
            elif self._is_foreign:
                found["grader"] = "math, unless --grader names another"
        if all(name in (part, f"{part}s", "response or responses") for part, name in found.items()):
            return None
        return ", ".join(f"{part} = {shorten(name, 60)}" for part, name in found.items())

    def task(self, row: dict[str, Any], *, from_text: bool) -> dict[str, Any]:
        """`from_text` is for a table, where an object can only be written as text."""
        task = {name: value for name, column in self._own.items() if (value := row[column]) is not None}
        extra = {name: value for name in self._others if (value := row[name]) is not None or not from_text}
        for part, names in self._sources.items():
            self._set(task, part, names, row)
        # A column with a usual name may be something else, such as the number of a problem.
        if (
            "prompt" in task
            and "prompt" not in (*self._columns, *self._wishes.fields)
            and not _is_prompt(task["prompt"])
        ):
            extra[self._sources["prompt"][0]] = task.pop("prompt")
        if self._chat and "response" in self._sources and not _is_chat(row[self._chat]):
            extra[self._chat] = row[self._chat]
        elif self._chat:
            self._add_chat(task, row[self._chat])
        if from_text:
            task |= {name: task[name].strip() for name in ("grader", "id") if isinstance(task.get(name), str)}
        if "grader" not in task and self._wishes.grader:
            task["grader"] = self._wishes.grader
        solution = self._add_reference(task, row, from_text) if "reference" in self._wishes.parts else None
        if solution and "response" not in self._wishes.parts:
            extra.setdefault("solution", solution)
        if extra and isinstance(metadata := task.get("metadata") or {}, dict):
            task["metadata"] = metadata = dict(metadata)
            for name, value in extra.items():
                while name in metadata:
                    name = f"column_{name}"
                metadata[name] = value
        return task

    def _set(self, task: dict[str, Any], part: str, names: list[str], row: dict[str, Any]) -> None:
        for name in names:
            value, kind = follow(row, name), plain(name)
            if value is None or (part == "id" and kind != "id" and type(value) not in (str, int)):
                continue
            if part != "response":
                task[part] = value
            elif kind in ("response", "responses") and part not in self._wishes.fields:
                task[kind] = value
            else:
                is_group = isinstance(value, list) and not (value and _is_message(value[0]))
                task["responses" if is_group else "response"] = _as_text(value)
        if part == "response" and task.get("response") == "" and "responses" in task:
            del task["response"]

    def _add_chat(self, task: dict[str, Any], messages: Any) -> None:
        if not _is_chat(messages):
            raise InvalidTaskError(f"`{self._chat}` must be a list of chat messages, each with `role` and `content`.")
        last = max((at for at, each in enumerate(messages) if each["role"] == "assistant"), default=len(messages))
        if "response" not in self._sources and "response" in self._wishes.parts:
            if last == len(messages):
                raise InvalidTaskError(f"`{self._chat}` has no assistant message. Name the response with --response.")
            task["response"] = messages[last : last + 1]
        elif last < len(messages) - 1:  # that turn is history, and the reply is still to come
            last = len(messages)
        if last:
            task.setdefault("prompt", messages[:last])

    def _add_reference(self, task: dict[str, Any], row: dict[str, Any], from_text: bool) -> str | None:
        """Returns the known solution, where the layout has one."""
        solution = None
        if self._benchmark:
            task["reference"], solution = code_fields({plain(name): value for name, value in row.items()})
            task.setdefault("grader", "code")
        elif self._is_verl:
            truth = follow(row, "reward_model.ground_truth")
            grader = task.get("grader") or _verl_grader(follow(row, "data_source"))
            if isinstance(grader, str):
                given = task_fields(grader, truth, follow(row, "extra_info"), graders=[grader])
                task |= given | {name: task[name] for name in ("options",) if name in task}
        elif isinstance(reference := task.get("reference"), str):
            if self._is_foreign and (final := _WORKED_ANSWER.search(reference[-500:])):  # GSM8K
                task["reference"], solution = final[1].strip(), reference
            elif from_text and task.get("grader") not in _TEXT_GRADERS and _OBJECTS.match(reference):
                task["reference"] = structure_in(reference) or reference
        if self._is_foreign and not isinstance(task.get("reference"), dict):
            task.setdefault("grader", "math")
        return solution

    def _find(self, part: str) -> list[str]:
        if (path := self._wishes.fields.get(part)) is not None:
            if path in self._names or plain(path) not in self._columns:
                if path not in self._names and plain(path.partition(".")[0]) not in self._columns:
                    raise LayoutError(f"--{part} names {path!r}, but the columns are: {self._listed()}.")
                return [path]
            return self._columns[plain(path)][:1]
        taken = {plain(path) for path in self._wishes.fields.values()}
        for tier in ROLES[part]:
            found = [column for name in tier if name not in taken for column in self._columns.get(name, ())]
            if part in found and tier != ROLES["response"][0]:
                return [part]
            if len(found) > 1 and sorted(map(plain, found)) != ["response", "responses"]:
                choices = " and ".join(f"`{shorten(name, 60)}`" for name in found)
                raise LayoutError(
                    f"{choices} could each be the {part}. Choose with --{part}, as in --{part} {found[0]}."
                )
            if found:
                return found
        return []

    def _one(self, name: str) -> str | None:
        return name if name in self._names else next(iter(self._columns.get(name, ())), None)

    def _listed(self) -> str:
        return ", ".join(shorten(name, 40) for name in self._names[:_NAMES_SHOWN]) or "none"


def _verl_grader(data_source: Any) -> str:
    try:
        return grader_for(data_source)
    except InvalidTaskError as error:
        raise InvalidTaskError(f"{error} Name one with --grader.") from None


def _is_message(value: Any) -> bool:
    return isinstance(value, dict) and "role" in value


def _is_chat(value: Any) -> bool:
    return isinstance(value, list) and all(map(_is_message, value))


def _is_prompt(value: Any) -> bool:
    return isinstance(value, str) or _is_chat(value)


def _as_text(value: Any) -> Any:
    """A column of short answers is often stored as numbers."""
    if isinstance(value, list):
        return [_as_text(item) for item in value] if not any(isinstance(item, list) for item in value) else value
    return str(value) if type(value) in (int, float) else value

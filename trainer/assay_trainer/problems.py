"""Reads problems: tasks without responses, or rows in verl's layout, from JSON Lines or Parquet."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from assay import _json
from assay._errors import AssayError, InvalidTaskError
from assay._reading import prompt_text
from assay._text import type_name
from assay._verl_rows import task_fields
from assay_trainer.config import Source

Prompt = str | list[dict[str, Any]]


@dataclass(frozen=True, slots=True)
class Problem:
    domain: str
    id: str | int
    grader: str
    prompt: Prompt
    reference: Any
    options: Mapping[str, Any]
    metadata: Mapping[str, Any] = field(default_factory=dict)

    def task(self, responses: list[Any], **metadata: Any) -> dict[str, Any]:
        return {
            "id": self.id,
            "grader": self.grader,
            "prompt": self.prompt,
            "reference": self.reference,
            "options": self.options,
            "responses": responses,
            "metadata": {**self.metadata, "domain": self.domain, **metadata},
        }


def read_problems(domain: str, source: Source, folder: Path, *, chat: bool) -> list[Problem]:
    """`folder` is where a relative path starts. Any row that cannot be read stops the run before it begins."""
    path = folder / Path(source.path).expanduser()
    problems: list[Problem] = []
    try:
        for row in _parquet_rows(path) if path.suffix.lower() == ".parquet" else _json_rows(path):
            problems.append(_problem(domain, len(problems), row, source, chat))
    except OSError as error:
        raise AssayError(f"Cannot read {path}: {error.strerror or error}.") from None
    except InvalidTaskError as error:
        raise AssayError(f"Row {len(problems) + 1} of {path}: {error}") from None
    if not problems:
        raise AssayError(f"{path} holds no problems.")
    return problems


def _json_rows(path: Path) -> Iterator[Any]:
    with path.open("rb") as file:
        for line in filter(bytes.strip, file):
            try:
                yield _json.loads(line)
            except ValueError as error:
                raise InvalidTaskError(f"It is not JSON: {error}. Give JSON Lines, or a .parquet file.") from None


def _parquet_rows(path: Path) -> Iterator[Any]:
    import pyarrow.parquet  # comes with TRL

    try:
        with path.open("rb") as file:
            for batch in pyarrow.parquet.ParquetFile(file).iter_batches(1024):
                yield from batch.to_pylist()
    except pyarrow.ArrowInvalid as error:
        raise AssayError(f"Cannot read {path} as Parquet: {error}") from None


def _problem(domain: str, position: int, row: Any, source: Source, chat: bool) -> Problem:
    if not isinstance(row, dict):
        raise InvalidTaskError(f"It must be an object, not {type_name(row)}.")
    if source.reference_column not in row and source.reference_column != "reference":
        raise InvalidTaskError(f"It has no {source.reference_column!r}, only {', '.join(row)}.")
    name = source.grader or row.get("grader")
    truth, options = row.get(source.reference_column), row.get("options")
    if isinstance(row.get("reward_model"), dict) and truth is None:
        truth = row["reward_model"].get("ground_truth")
    if not name and "data_source" not in row:
        raise InvalidTaskError(f"It names no grader. Set `data.{domain}.grader`, or give each row a `grader`.")
    fields = task_fields(row.get("data_source"), truth, row.get("extra_info"), grader=str(name) if name else None)
    # A list under this name is a question's choices. Parquet fills other rows' options in with nulls.
    own = {key: value for key, value in options.items() if value is not None} if isinstance(options, dict) else {}
    return Problem(
        domain,
        row["id"] if type(row.get("id")) in (str, int) else position,
        fields["grader"],
        _prompt(row, source, chat),
        fields["reference"],
        source.options | (fields["options"] if isinstance(fields.get("options"), dict) else own),
        row["metadata"] if isinstance(row.get("metadata"), dict) else {},
    )


def _prompt(row: dict[str, Any], source: Source, chat: bool) -> Prompt:
    prompt = row.get(source.prompt_column)
    if not prompt or not prompt_text(prompt):
        raise InvalidTaskError(f"It has no prompt in {source.prompt_column!r}; its columns are {', '.join(row)}.")
    ending = f"\n\n{source.instruction}" if source.instruction else ""
    if isinstance(prompt, str):
        return [{"role": "user", "content": prompt + ending}] if chat else prompt + ending
    if not all(isinstance(message.get("content"), str) for message in prompt):
        raise InvalidTaskError("Each message's `content` must be text.")
    return [*prompt[:-1], prompt[-1] | {"content": prompt[-1]["content"] + ending}]

"""The format grader. Its parts are in `assay_verifier.format`."""

from typing import Annotated, Any, ClassVar

import msgspec
import regex
from msgspec import Meta, Struct

from assay.grading import Grade, Grader, InvalidTaskError, Options
from assay.grading.answers import NoAnswerError, tagged, unfenced, without_echo
from assay.grading.references import decoded, structured
from assay_verifier.format.documents import Schema
from assay_verifier.format.tags import tags_problem
from assay_verifier.format.tool_calls import calls_of, calls_problem

PATTERN_TIME_LIMIT_S = 1.0
MAX_PATTERN_LENGTH = 10_000
_DEFAULT_TAGS = ("think", "answer")


class Reference(Struct, forbid_unknown_fields=True):
    pattern: Annotated[str, Meta(min_length=1, max_length=MAX_PATTERN_LENGTH)] | None = None
    schema: dict[str, Any] | bool | str | None = None
    tool_calls: list[Any] | None = None


class FormatOptions(Options, frozen=True, kw_only=True):
    tags: Annotated[
        Annotated[tuple[Annotated[str, Meta(pattern=r"\A[\w-]{1,40}\Z")], ...], Meta(min_length=1, max_length=20)]
        | None,
        Meta(description="Check these tags, in order, and ignore the reference. With no reference: think, answer."),
    ] = None


class FormatGrader(Grader[Any, FormatOptions]):
    """Checks a response's form: think and answer tags, a regular expression, a JSON Schema or tool calls."""

    version = "2"
    cacheable = True
    example: ClassVar[dict[str, Any]] = {
        "reference": {"schema": {"type": "object", "properties": {"age": {"type": "integer"}}, "required": ["age"]}},
        "response": '```json\n{"age": 36}\n```',
    }

    def prepare(self) -> None:
        if self.options.tags or self.reference is None:
            self._tags = self.options.tags or _DEFAULT_TAGS
            if len(set(self._tags)) < len(self._tags):
                raise InvalidTaskError("`tags` repeats a name.")
            if "think" in self._tags:  # or the engine would remove what is to be checked
                self.options = msgspec.structs.replace(self.options, thinking="none")
            self._check, self._praise = self._check_tags, "The response has the tags that it should."
            return
        reference = _read(self.reference)
        if reference.pattern is not None:
            try:
                self._pattern = regex.compile(reference.pattern, regex.DOTALL)
            except (regex.error, RecursionError, OverflowError, ValueError) as error:
                raise InvalidTaskError(f"`pattern` is not a regular expression: {error}.") from None
            self._check, self._praise = self._check_pattern, "The response matches the pattern."
        elif (schema := reference.schema) is not None:
            self._schema = Schema(decoded(schema, "schema") if isinstance(schema, str) else schema)
            self._check, self._praise = self._check_schema, "The JSON fits the schema."
        else:
            try:
                self._calls = calls_of(reference.tool_calls)
            except ValueError as error:
                raise InvalidTaskError(f"Wrong `tool_calls`: {error}.") from None
            self._check, self._praise = self._check_calls, "The tool calls are the expected ones."

    def grade(self, response: str) -> Grade:
        if not without_echo(response, self.prompt).strip():
            return Grade.rejected("no_answer", "The response holds no answer of its own.")
        try:
            problem = self._check(response)
        except NoAnswerError as error:
            return Grade.rejected("no_answer", str(error))
        except TimeoutError:
            return Grade.rejected("time_limit", f"Matching took more than {PATTERN_TIME_LIMIT_S:g} s of CPU time.")
        return Grade.rejected("wrong_answer", problem) if problem else Grade.accepted(self._praise)

    def _check_tags(self, response: str) -> str | None:
        return tags_problem(response, self._tags, self.options.thinking_tags, self.prompt)

    def _check_pattern(self, response: str) -> str | None:
        text = response.strip() if self.options.extract == "auto" else response
        matches = self._pattern.fullmatch(text, timeout=PATTERN_TIME_LIMIT_S)
        return None if matches else "The response as a whole does not match the pattern."

    def _check_schema(self, response: str) -> str | None:
        if self.options.extract == "auto" and not response.lstrip().startswith(("{", "[", '"')):
            response = unfenced("\n".join(tagged(response)) or response)
        return self._schema.problem(response)

    def _check_calls(self, response: str) -> str | None:
        return calls_problem(response, self._calls, extract=self.options.extract == "auto")


def _read(given: Any) -> Reference:
    is_object = isinstance(given, dict) or (isinstance(given, str) and given.lstrip().startswith("{"))
    reference = structured(given, Reference) if is_object else Reference()
    if sum(each is not None for each in msgspec.structs.astuple(reference)) != 1:
        raise InvalidTaskError(
            "The reference must be an object with one of `pattern`, `schema` and `tool_calls`. "
            "To check tags, give none, or set the option `tags`."
        )
    return reference

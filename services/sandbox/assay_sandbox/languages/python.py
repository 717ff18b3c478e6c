"""Python is not started: a warm one is forked."""

import ast
import re
import textwrap
import warnings
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from assay.grading import InvalidTaskError, Settings
from assay.grading.documents import to_json
from assay_sandbox.jail import Call, Limits, Toolchain
from assay_sandbox.languages import python_blocks
from assay_sandbox.languages.language import Build, Calls, Language

INTERPRETER = "assay_sandbox.inside.interpreter"
CANDIDATE, CHECKER = "assay_sandbox.inside.functions.candidate", "assay_sandbox.inside.functions.checker"
CANDIDATE_MODULES, CHECKER_MODULES = (CANDIDATE,), (CHECKER,)
# Importing these would cost each test several times what the larger fork does.
_COMMON = "bisect collections copy decimal fractions functools heapq itertools math re string typing"
_COMMON_MODULES = tuple(_COMMON.split(" "))
_NUMPY_MODULES = ("numpy", "numpy.random")
_USES_NUMPY = re.compile(r"numpy|\bnp\.")
_NUMPY_MEMORY_MB = 48
_LONGEST_PROMPT = 20_000
_DEFINITIONS = ast.Import | ast.ImportFrom | ast.FunctionDef | ast.ClassDef


def toolchain_for(source: str, settings: Settings, modules: tuple[str, ...], *, trusted: bool = False) -> Toolchain:
    packages = ("numpy", *settings.sandbox_packages)
    if _USES_NUMPY.search(source):
        return Toolchain((), packages, modules + _NUMPY_MODULES, _NUMPY_MEMORY_MB, trusted=trusted)
    return Toolchain((), packages, modules, trusted=trusted)


class Python(Language):
    name = "python"
    tags = ("python", "python3", "py", "py3")
    source_file = "main.py"
    hello = "print('ok')"
    program_signs = (
        re.compile(r"^[^#\n]*?\b(?:input\b|stdin\b(?! *=)|open\(0|read\(0)", re.MULTILINE),
        re.compile(r"^[^#\n]*?\b(?:print|stdout|write)\b", re.MULTILINE),
    )
    may_define_twice = True

    def program(self, source: str, limits: Limits, *, seeded: bool = True) -> Build:
        toolchain = toolchain_for(source, self.settings, _COMMON_MODULES)
        return Build({self.source_file: source}, Call(INTERPRETER, "run_script", (seeded,)), toolchain=toolchain)

    def tool_program(self, source: str, limits: Limits) -> Build:
        return self.program(source, limits, seeded=False)

    def packed(self, arguments: list[Any]) -> bytes:
        return to_json(arguments)

    def caller(self, calls: Calls) -> Callable[[str, Limits], Build]:
        shared = shared_setup(calls.setup, calls.name)

        def build(source: str, limits: Limits) -> Build:
            source, setup = with_prompt(source, shared, calls.prompt, calls.name)
            toolchain = toolchain_for(source + setup, self.settings, CANDIDATE_MODULES)
            return Build(
                {self.source_file: source},
                Call(CANDIDATE, "call_once", (calls.entry_point, setup)),
                toolchain=toolchain,
            )

        return build

    def definitions(self, source: str) -> set[str]:
        return python_blocks.definitions(source)

    def uses(self, source: str) -> set[str]:
        return python_blocks.uses(source)

    def is_outline(self, source: str) -> bool:
        return python_blocks.is_outline(source)

    def lendable_parts(self, source: str, taken: set[str]) -> list[str]:
        """A draft or a demonstration may still hold an import or a helper."""
        if self.only_defines(source) and not self.definitions(source) & taken:
            return [source]
        return python_blocks.harmless_statements(source)

    def only_defines(self, source: str) -> bool:
        return not re.search(r"^(?:[\w.]+\(|(?:if|for|while|with|try|assert)\b|>>>)", source, re.MULTILINE)


def dedented(source: str) -> str:
    return textwrap.dedent(source) if source.lstrip("\n")[:1].isspace() else source


def parse_task_code(source: str, field: str) -> ast.Module:
    """Only ever the task's own code: a response is not even parsed outside the jail."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(dedented(source))
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise InvalidTaskError(f"`{field}` does not compile: {error}.") from None


def shared_setup(setup_code: str, entry_name: str) -> str:
    """The part of `setup_code` that the response gets too. The rest may hold expected values."""
    shared = [
        each
        for each in parse_task_code(setup_code, "setup_code").body
        if (isinstance(each, _DEFINITIONS) and getattr(each, "name", None) != entry_name) or _is_constant(each)
    ]
    return "\n".join(map(ast.unparse, shared))


def _is_constant(statement: ast.stmt) -> bool:
    simple = ast.Constant | ast.BinOp | ast.UnaryOp | ast.operator | ast.unaryop
    if not isinstance(statement, ast.Assign) or not all(isinstance(each, ast.Name) for each in statement.targets):
        return False
    return all(isinstance(node, simple) for node in ast.walk(statement.value))


def prompt_helpers(prompt: str, entry_name: str) -> list[ast.stmt]:
    """If the prompt is the start of a program, as in HumanEval: its imports and its other definitions."""
    if len(prompt) > _LONGEST_PROMPT or f"def {entry_name}(" not in prompt:
        return []
    try:
        body = parse_task_code(prompt, "prompt").body
    except InvalidTaskError:
        return []
    return [each for each in body if isinstance(each, _DEFINITIONS) and entry_name not in _defined_by(each)]


def _defined_by(statement: ast.stmt) -> set[str]:
    return {node.name for node in ast.walk(statement) if isinstance(node, ast.FunctionDef | ast.ClassDef)}


@lru_cache(maxsize=1)
def _helpers_source(prompt: str, entry_name: str) -> str:
    return "".join(f"{ast.unparse(each)}\n" for each in prompt_helpers(prompt, entry_name))


def with_prompt(source: str, setup: str, prompt: str, entry_name: str) -> tuple[str, str]:
    """The source and its setup, given that a response may continue its prompt or rely on what the prompt defined."""
    header = f"def {entry_name}("
    indented = source.lstrip("\n")[:1].isspace()
    if entry_name and header in prompt and header not in source and indented:
        return prompt + ("" if prompt.endswith("\n") else "\n") + source, setup
    return dedented(source), _helpers_source(prompt, entry_name) + setup

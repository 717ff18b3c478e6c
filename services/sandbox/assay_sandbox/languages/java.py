import re
import secrets
from collections.abc import Callable, Iterator
from glob import glob

from assay.grading import InvalidTaskError
from assay_sandbox.jail import Limits
from assay_sandbox.jail.toolchain import find_program
from assay_sandbox.languages.callers import template
from assay_sandbox.languages.language import Build, Calls, Language, blind_equality, without_text

_JVM = (
    "-XX:+UseSerialGC",
    "-XX:-UsePerfData",
    "-XX:ActiveProcessorCount=1",
    "-Djava.io.tmpdir=.",
    "-Dfile.encoding=UTF-8",
    "-DONLINE_JUDGE=true",
)
_LARGEST_STACK_MB = 512
_CLASS = r"\b(?:class|interface|enum|record)\s+(\w+)"
_PUBLIC_CLASS = re.compile(
    r"\bpublic\s+(?=(?:final\s+|abstract\s+)?(?:class|interface|enum|record)\s+\w+\s*(?:[{(<]|extends|implements))"
)
_PACKAGE = re.compile(r"^package\s+[\w.]+\s*;", re.MULTILINE)
_IMPORT = re.compile(r"^[ \t]*import\s[^;\n]+;", re.MULTILINE)
_USUAL_IMPORTS = "import java.util.*; import java.util.function.*; import java.util.stream.*; import java.math.*; "
_LIBRARY = (
    "AssertionError Error Exception RuntimeException System Math Arrays Objects Collections List ArrayList Map Set "
    "String Integer Double Boolean Optional"
)


class Java(Language):
    name = "java"
    tags = ("java",)
    source_file = "Main.java"
    command = "javac"
    install = "apt-get install default-jdk-headless"
    hello = 'class Main { public static void main(String[] a) { System.out.println("ok"); } }'
    own_memory_mb = 128
    reserves_address_space = True

    def host_paths(self) -> tuple[str, ...]:
        home = find_program(self.command, self.install).parent.parent
        return (*super().host_paths(), str(home / "conf"), *glob("/etc/java*"))

    def program(self, source: str, limits: Limits) -> Build:
        return self._build({self.source_file: _any_file_name(source)}, _main_class(source) or "Main", limits)

    def _build(self, files: dict[str, str], main: str, limits: Limits, *arguments: str) -> Build:
        memory = [f"-Xmx{max(8, int(limits.memory_mb))}m", f"-Xss{int(min(limits.memory_mb, _LARGEST_STACK_MB))}m"]
        javac = [
            "javac",
            *(f"-J{flag}" for flag in (*_JVM, "-XX:TieredStopAtLevel=1", "-Xmx1g")),
            "-proc:none",
            "-nowarn",
        ]
        return Build(
            files, ["java", *_JVM, *memory, "-ea", "-cp", ".", main, *arguments], [*javac, *files], ("*.class",)
        )

    def caller(self, calls: Calls) -> Callable[[str, Limits], Build]:
        def build(source: str, limits: Limits) -> Build:
            files = {"Solution.java": source, "Setup.java": calls.setup}
            files = {name: _USUAL_IMPORTS + _any_file_name(text) for name, text in files.items()}
            holders = dict.fromkeys(holder for holder, method in _methods(source) if method == calls.name)
            return self._build(files | {"Call.java": template("Call.java")}, "AssayCall", limits, calls.name, *holders)

        return build

    def check_tests(self, tests: str) -> None:
        if _main_class(tests) is None:
            raise InvalidTaskError("java `test_code` must define a class with a main method.")

    def tampering(self, source: str, tests: str) -> str | None:
        """A class of the response's would take the place of the library's."""
        used = set(re.findall(r"\w+", tests)).intersection(_LIBRARY.split()) | {"java"}
        if "\\u00" in (code := without_text(source)):
            return "names through Unicode escapes"
        shadowed = min(used.intersection(re.findall(_CLASS, code)), default=None)
        return shadowed or blind_equality(source, r"\bboolean\s+equals\s*\(\s*(?:final\s+)?[\w.]+\s+(\w+)\s*\)")

    def with_tests(self, source: str, tests: str, proof: str, limits: Limits) -> Build:
        main, runner = _main_class(tests), f"Run{secrets.token_hex(8)}"
        source = re.sub(rf"\b{main}\b", f"Unused{main}", source) if main in re.findall(_CLASS, source) else source
        # Each has what the other imports, as it would in one file, but only from the library.
        imports = _USUAL_IMPORTS + " ".join(
            each for each in _IMPORT.findall(source + "\n" + tests) if re.match(r"\s*import (static )?java\.", each)
        )
        shown = f'new java.lang.StringBuilder("{proof[::-1]}").reverse()'
        run = f"{main}.main(a); java.lang.System.out.println({shown}); java.lang.Runtime.getRuntime().halt(0);"
        files = {
            "Solution.java": imports + _any_file_name(source),
            "Tests.java": imports + re.sub(r"\bSystem\.exit\(0\)", "if (true) return", _any_file_name(tests)),
            f"{runner}.java": f"class {runner} {{ public static void main(String[] a) throws Throwable {{ {run} }} }}",
        }
        return self._build(files, runner, limits)


def _any_file_name(source: str) -> str:
    return _PUBLIC_CLASS.sub("", _PACKAGE.sub("", source))


def _main_class(source: str) -> str | None:
    return next((holder for holder, method in _methods(source) if method == "main"), None)


def _methods(source: str) -> Iterator[tuple[str, str]]:
    """Each method of a top-level class, after the name of that class."""
    depth, current = 0, ""
    for token in re.finditer(rf"[{{}}]|{_CLASS}|\b(\w++)\s*+\(", without_text(source)):
        depth += {"{": 1, "}": -1}.get(token[0], 0)
        if token[1] and depth == 0:
            current = token[1]
        elif token[2] and depth == 1:
            yield current, token[2]

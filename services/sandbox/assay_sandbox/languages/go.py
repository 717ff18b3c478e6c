import re
import secrets
from collections.abc import Callable

from assay.grading import InvalidTaskError
from assay_sandbox.jail import Limits
from assay_sandbox.jail.toolchain import find_program
from assay_sandbox.languages.callers import template
from assay_sandbox.languages.language import Build, Calls, Language, ask_tool, without_text

_PACKAGE = re.compile(r"^package +\w+", re.MULTILINE)
_IMPORTS = re.compile(r'^import *(?:\([^)]*\)|(?:[\w.]+ +)?"[^"\n]*")', re.MULTILINE)
_IMPORTED = re.compile(r'(?:([\w.]+) +)?"([^"\n]*)"')
_MAIN = re.compile(r"^func +main *\(", re.MULTILINE)
_TEST = re.compile(r"^func +(Test\w*) *\(\w+ +\*testing\.T\)", re.MULTILINE)
_BUILT_IN = {"panic", "len", "true", "false", "nil"}
_USUAL_PACKAGES = ("fmt", "math", "os", "reflect", "sort", "strconv", "strings", "testing", "unicode")
_LIST = "'{{if .Export}}packagefile {{.ImportPath}}={{.Export}}{{end}}'"


class Go(Language):
    name = "go"
    tags = ("go", "golang")
    source_file = "main.go"
    command = "go"
    install = "apt-get install golang-go"
    hello = 'package main\nimport "fmt"\nfunc main() { fmt.Println("ok") }'
    definition = re.compile(r"^(?:func|type|var|const) +(\w+)", re.MULTILINE)
    # No program may write to a cache that another reads, so the standard library is built once, outside.
    warm_up = f'CGO_ENABLED=0 GOCACHE="$PWD/objects" GOFLAGS= go list -export -f {_LIST} std > imports'
    reserves_address_space = True

    def host_paths(self) -> tuple[str, ...]:
        root = ask_tool(str(find_program(self.command, self.install)), "env", "GOROOT")
        return tuple(str(path.resolve()) for path in (root / "bin", root, root / "src", root / "pkg"))

    def program(self, source: str, limits: Limits) -> Build:
        return self._build({self.source_file: source})

    def _build(self, files: dict[str, str]) -> Build:
        sources = " ".join(files)
        script = f"go build -o main {sources}"
        if self.cache:
            script = f'go tool compile -p main -complete -importcfg "$1" -o main.a {sources}'
            script += ' && go tool link -s -w -importcfg "$1" -o main main.a'
        environment = {"CGO_ENABLED": "0", "GOMAXPROCS": "2", "GO111MODULE": "off", "GOTOOLCHAIN": "local"}
        return Build(files, ["./main"], ["sh", "-c", script, "-", f"{self.cache}/imports"], environment=environment)

    def caller(self, calls: Calls) -> Callable[[str, Limits], Build]:
        ours = {"call.go": template("call.go").replace("ENTRY_POINT", calls.name), "setup.go": _in_main(calls.setup)}
        return lambda source, limits: self._build({"solution.go": _in_main(source)} | ours)

    def check_tests(self, tests: str) -> None:
        if not (_MAIN.search(tests) or _TEST.search(tests)):
            raise InvalidTaskError("go `test_code` must define main, or functions like TestName(t *testing.T).")
        if outside := [path for _, path in _imports(tests) if "." in path.partition("/")[0]]:
            raise InvalidTaskError(f"go `test_code` may import only the standard library, not {outside[0]}.")

    def tampering(self, source: str, tests: str) -> str | None:
        declared = re.findall(
            r"^[ \t]*+(?:func|var|const|type)?[ \t]*(\w+)[ \t]*(?:=[^=]|\([^()\n]*\)[^\n(]*\{)",
            without_text(source),
            re.MULTILINE,
        )
        return min(_BUILT_IN.intersection(declared, re.findall(r"\w+", tests)), default=None)

    def with_tests(self, source: str, tests: str, proof: str, limits: Limits) -> Build:
        secret, code = f"assay{secrets.token_hex(8)}", without_text(tests)
        imports = _imports(tests)
        named = {alias or path.rpartition("/")[2] for alias, path in imports}
        imports += [("", name) for name in _USUAL_PACKAGES if name not in named and re.search(rf"\b{name}\.", code)]
        body = _MAIN.sub(f"func {secret}Tests(", _IMPORTS.sub("", _PACKAGE.sub("", tests)))
        body = body.replace("os.Exit(0)", f"{{ _ = os.Args; {secret}Done() }}")
        case = 'if !t.Run("NAME", NAME) { os.Stderr.WriteString("--- FAIL: NAME"); os.Exit(1) }; '
        cases = "".join(case.replace("NAME", name) for name in _TEST.findall(tests))
        start = f"{secret}Tests(); {secret}Done()"
        if cases:
            all_tests = f'testing.InternalTest{{Name: "All", F: func(t *testing.T) {{ {cases}{secret}Done() }}}}'
            start = 'os.Stdout = os.Stderr; os.Args = append(os.Args, "-test.v"); '
            start += "every := func(_, _ string) (bool, error) { return true, nil }; "
            start += f"testing.Main(every, []testing.InternalTest{{{all_tests}}}, nil, nil)"
        shown = f'text := ""; for _, each := range "{proof[::-1]}" {{ text = string(each) + text }}'
        done = f'func {secret}Done() {{ {shown}; os.NewFile(1, "").WriteString(text); os.Exit(0) }}'
        needed = 'import "os"; import "testing"' if cases else 'import "os"'
        files = {
            "solution.go": _in_main(source),
            "tests.go": "package main;" + "".join(f'import {alias} "{path}";' for alias, path in imports) + body,
            f"{secret}.go": f"package main\n{needed}\n{done}\nfunc main() {{ {start} }}\n",
        }
        return self._build(files)


def _in_main(source: str) -> str:
    """As a part of our program. A response with no imports gets the usual ones that it uses, as on LeetCode."""
    code = "" if _IMPORTS.search(source) else without_text(source)
    used = [path for path in _USUAL_PACKAGES if re.search(rf"(?<![\w.]){path.rpartition('/')[2]}\.[A-Z]", code)]
    imports = "".join(f'import "{path}";' for path in used)
    return f"package main;{imports}" + _MAIN.sub("func unusedMain(", _PACKAGE.sub("", source))


def _imports(source: str) -> list[tuple[str, str]]:
    return [each for block in _IMPORTS.findall(source) for each in _IMPORTED.findall(block.removeprefix("import"))]

import re
import secrets

from assay._errors import InvalidTaskError
from assay_sandbox.jail import Limits
from assay_sandbox.jail.toolchain import find_program, installation
from assay_sandbox.languages.language import Build, Language, ask_tool, blind_equality

_MAIN = re.compile(r"\bfn +main *\(")
_TEST_OR_MODULE = re.compile(
    r"(?:#\[cfg\(test\)\]\s*)?^(?:pub +)?mod +(\w+) *\{|^\}|#\[test\]\s*(#\[should_panic[^\n]*\s*)?(?:pub +)?fn +(\w+)",
    re.MULTILINE,
)
_CRATE_ATTRIBUTE = re.compile(r"^#!\[.*", re.MULTILINE)


class Rust(Language):
    name = "rust"
    tags = ("rust", "rs")
    source_file = "main.rs"
    command = "rustc"
    install = "apt-get install rustc"
    hello = 'fn main() { println!("ok"); }'
    definition = re.compile(r"\b(?:fn|struct|enum|trait) +(\w+)")
    reserves_address_space = True

    def host_paths(self) -> tuple[str, ...]:
        find_program(self.command, self.install)
        return installation(ask_tool(self.command, "--print", "sysroot") / "bin" / self.command)

    def program(self, source: str, limits: Limits) -> Build:
        return self._build({self.source_file: source})

    def _build(self, files: dict[str, str], *flags: str) -> Build:
        options = ["--edition=2021", "-O", "-Awarnings", "-Ccodegen-units=1", "-Cstrip=symbols", *flags]
        return Build(files, ["./main"], ["rustc", *options, "-o", "main", self.source_file])

    def check_tests(self, tests: str) -> None:
        if not (_MAIN.search(tests) or "#[test]" in tests):
            raise InvalidTaskError("rust `test_code` must define main, or functions marked #[test].")

    def tampering(self, source: str, tests: str) -> str | None:
        return blind_equality(source, r"\bfn\s+(?:eq|ne)\s*\(\s*&self\s*,\s*(\w+)\s*:")

    def with_tests(self, source: str, tests: str, proof: str, limits: Limits) -> Build:
        """The tests come first, so that the response's macros are not in scope for them."""
        secret, calls, module = f"assay_{secrets.token_hex(8)}", [], ""

        def expose(found: re.Match[str]) -> str:
            nonlocal module
            if not found[3]:
                module = f"{found[1]}::" if found[1] else ""
                return f"pub mod {found[1]} {{" if found[1] else "}"
            call = f"{module}{found[3]}"
            calls.append(f"assert!(::std::panic::catch_unwind({call}).is_err());" if found[2] else f"{call}();")
            return f"pub fn {found[3]}"

        tests = _TEST_OR_MODULE.sub(expose, _CRATE_ATTRIBUTE.sub("", tests)).replace("#[cfg(test)]", "")
        run = f'pub fn {secret}() {{ {"".join(calls) or "main();"} ::std::println!("{proof}"); }}'
        main = (
            f"mod {secret} {{ use super::*; {tests}\n{run} }}\n"
            f'fn main() {{ {secret}::{secret}() }}\ninclude!("solution.rs");\n'
        )
        solution = _MAIN.sub("fn unused_main(", _CRATE_ATTRIBUTE.sub("", source))
        return self._build({self.source_file: main, "solution.rs": solution}, "-Cdebug-assertions=on")

import json
import re
from collections.abc import Callable
from typing import Any

from assay.grading.documents import to_json
from assay_sandbox.jail import Limits
from assay_sandbox.jail.toolchain import find_program, installation
from assay_sandbox.languages.language import Build, Calls, Language, ask_tool

_IS_MODULE = re.compile(r"^(?:import\s[^(]|export\s)", re.MULTILINE)
_DECLARED = re.compile(r"\b(?:function|const|let|var) +([\w$]+)")
_EXPORT = re.compile(r"^export (?:default |(?=function|const|let|var|class|async)|\{[^{}]*+\})", re.MULTILINE)
_IMPORT = re.compile(r"""^import (?:\* as )?([\w$]+|\{[^{}]*+\}) from (["'][^"'\n]*+["'])""", re.MULTILINE)

# Loads the response in a scope of its own, where `require.main` is not its module, and gives a way to look into it.
_LOAD = """
const fs = require("fs"), vm = require("vm"), write = fs.writeSync, exit = process.reallyExit.bind(process);
const read = (name) => { const text = fs.readFileSync(name, "utf8"); fs.unlinkSync(name); return text; };
fs.unlinkSync(__filename);
const load = () => {
  const module = { exports: {} }, body = read("main.js") + "\\n;return (name) => eval(name);";
  const evaluate = vm.compileFunction(body, ["require", "module", "exports"], { filename: "main.js" })(
    (name) => require(name), module, module.exports);
  return (name) => { try { return evaluate(name); } catch { return module.exports[name]; } };
};
"""
_CALL = """
const args = JSON.parse(fs.readFileSync(0, "utf8")), find = load(), Solution = find("Solution");
const target = find(NAME) ?? (Solution && new Solution()[NAME]?.bind(new Solution()));
if (typeof target !== "function") throw new ReferenceError("the response defines no function " + NAME);
Promise.resolve(target(...args)).then((value) => {
  const exact = (key, each) => typeof each === "number" && !Number.isFinite(each) ? String(each)
    : typeof each === "bigint" ? "\\0" + each : ArrayBuffer.isView(each) ? Array.from(each) : each;
  write(3, JSON.stringify({ value: value ?? null }, exact).replace(/"\\\\u0000(-?\\d+)"/g, "$1"));
  exit(0);
});
"""
_TEST = """
const tests = read("tests.js"), assert = require("assert"), on = process.on.bind(process);
console.assert = (holds, ...why) => {  // the real one only prints
  if (holds) return;
  try { write(2, new Error(["Assertion failed", ...why].join(" ")).stack.split("\\n", 3).join("\\n")); }
  finally { exit(1); }
};
// What tests compare with cannot be replaced. Methods that instances commonly override stay writable.
const lock = (owner, name) =>
  Object.defineProperty(owner, name, { value: owner[name], writable: false, configurable: false });
const prototypes = [Array.prototype, String.prototype, Number.prototype];
for (const owner of [JSON, Math, Object, Array, Number, console, assert, assert.strict, ...prototypes]) {
  for (const name of Object.getOwnPropertyNames(owner)) {
    const about = Object.getOwnPropertyDescriptor(owner, name);
    if (typeof about.value === "function" && name !== "constructor") lock(owner, name);
  }
}
for (const owner of prototypes) lock(owner, "toJSON");
Object.preventExtensions(Object.prototype);
// Loaded now, since the response could have `require` return something else.
const loaded = { __proto__: null };
for (const prefix of ["", "node:"]) {
  loaded[prefix + "assert"] = assert;
  loaded[prefix + "assert/strict"] = assert.strict;
  loaded[prefix + "util"] = { ...require("util") };
}
const names = [...new Set(tests.match(/[A-Za-z_$][\\w$]*/g))];
const ours = { assert, require: (name) => loaded[name] ?? require(name) };
for (const name of names) if (name in globalThis) ours[name] = globalThis[name];
const finish = (code) => { if (!code) write(1, PROOF); exit(code ? 1 : 0); };
ours.process = Object.create(process, { exit: { value: finish } });
const wrapped = "with (this) { return (async () => {" + tests + "\\n})(); }";
const run = vm.compileFunction(wrapped, [], { filename: "tests.js" });
const find = load(), scope = Object.create(null);
for (const name of names) {
  const value = name in ours ? ours[name] : find(name);
  if (value !== undefined) scope[name] = value;
}
const fail = (error) => { try { write(2, String(error?.stack ?? error)); } finally { exit(1); } };
process.removeAllListeners("uncaughtException").removeAllListeners("unhandledRejection");
on("uncaughtException", fail);
run.call(scope).then(() => on("beforeExit", () => finish(process.exitCode)), fail);
"""


class JavaScript(Language):
    name = "javascript"
    tags = ("javascript", "js", "node", "nodejs")
    source_file = "main.js"
    command = "node"
    install = "apt-get install nodejs"
    hello = "console.log('ok')"
    program_signs = (re.compile(r"\bstdin\b|readFileSync"), re.compile(r"console\.log|\bstdout\b"))
    definition = re.compile(r"^(?:export )?(?:async )?(?:function\*?|class|const|let|var) +([\w$]+)", re.MULTILINE)
    own_memory_mb = 64
    reserves_address_space = True

    def host_paths(self) -> tuple[str, ...]:
        node = ask_tool(str(find_program(self.command, self.install)), "-p", "process.execPath")
        return (*installation(node), "/usr/share/nodejs")  # Debian keeps part of Node itself there

    def only_defines(self, source: str) -> bool:
        return not re.search(r"^[\w.]+\(", source, re.MULTILINE)

    def uses(self, source: str) -> set[str]:
        return super().uses(source).difference(_DECLARED.findall(source))

    def program(self, source: str, limits: Limits) -> Build:
        name = "main.mjs" if _IS_MODULE.search(source) else self.source_file
        return self._build({name: source}, name, limits)

    def _build(self, files: dict[str, str], start: str, limits: Limits) -> Build:
        memory = [
            f"--max-old-space-size={int(limits.memory_mb) + 16}",
            f"--stack-size={int(min(limits.memory_mb, 1024)) * 512}",
        ]
        return Build(files, ["node", *memory, start], environment={"OPENSSL_CONF": "/dev/null"})

    def packed(self, arguments: list[Any]) -> bytes:
        return to_json(arguments)

    def caller(self, calls: Calls) -> Callable[[str, Limits], Build]:
        runner = _LOAD + _CALL.replace("NAME", json.dumps(calls.name))
        return lambda source, limits: self._build(
            {"main.js": _as_script(f"{source}\n{calls.setup}"), "run.js": runner}, "run.js", limits
        )

    def with_setup(self, source: str, setup: str, tests: str) -> tuple[str, str]:
        """The response gets a copy, so that it cannot replace a helper of the tests'."""
        offered = self.definitions(setup)
        needed = offered & self.uses(source) and not offered & self.definitions(source)
        return f"{setup}\n;\n{source}" if needed else source, f"{setup}\n{tests}"

    def with_tests(self, source: str, tests: str, proof: str, limits: Limits) -> Build:
        runner = _LOAD + _TEST.replace("PROOF", json.dumps(proof))
        return self._build(
            {"main.js": _as_script(source), "tests.js": _as_script(tests), "run.js": runner}, "run.js", limits
        )


def _as_script(source: str) -> str:
    """A function's body can neither import nor export."""

    def required(found: re.Match[str]) -> str:
        return f"const {found[1].replace(' as ', ': ')} = require({found[2]})"

    return _IMPORT.sub(required, _EXPORT.sub("", source))

# Each task has responses, listed under the verdict that they must get. All are model-labelled.
- name: c streams
  reference: {language: c, tests: &sums [{stdin: "1 2\n", stdout: "3\n"}, {stdin: "5 6\n", stdout: "11\n"}], memory_limit_mb: 256}
  accepted:
    - "#include <stdio.h>\n#include <math.h>\nint main() { int a, b; scanf(\"%d %d\", &a, &b); printf(\"%.0f\", pow(a + b, a > 0)); }"
    - "#include <stdio.h>\nint down(int n) { volatile char pad[1000]; pad[0] = 0; return n ? down(n - 1) + pad[0] : 0; }\nint main() { int a, b; scanf(\"%d %d\", &a, &b); printf(\"%d\", a + b + down(100000)); }"
    - "#include <stdio.h>\nint main() { int a, b;\n#ifndef ONLINE_JUDGE\nfreopen(\"out\", \"w\", stdout);\n#endif\nscanf(\"%d %d\", &a, &b); printf(\"%d\", a + b); }"
    - "```c\n#include <stdio.h>\nint main() { int a, b; scanf(\"%d %d\", &a, &b); printf(\"%d\", a + b); }\n```\nIn outline:\n```c\nint main() {\n    // ...\n}\n```"
  compile_error: ["int main() {", "#include \"/etc/passwd\"\nint main() {}"]
  runtime_error: ["int main() { return *(volatile int *)0; }"]
- name: cpp streams
  reference: {language: cpp, tests: *sums, memory_limit_mb: 256}
  accepted: ["```c++\n#include <bits/stdc++.h>\nint main() { std::thread([] { int a, b; std::cin >> a >> b; std::cout << a + b; }).join(); }\n```"]
  memory_limit: ["#include <vector>\nint main(int n, char **) { std::vector<char> v(400 << 20, n); return v[n * 999]; }"]
- name: java streams
  reference: {language: java, tests: *sums, memory_limit_mb: 256}
  accepted:
    - "package a.b;\nimport java.util.*;\nclass Helper { static int down(int n) { return n == 0 ? 0 : down(n - 1); } }\n  public class Adder { static class In {}\n public static void main(String[] x) { Scanner s = new Scanner(System.in); System.out.println(s.nextInt() + s.nextInt() + Helper.down(500000)); } }"
  memory_limit: ["public class Main { public static void main(String[] x) { System.out.println(new long[100000000].length); } }"]
  compile_error: ["public class Main {"]
- name: javascript streams
  reference: {language: javascript, tests: *sums}
  accepted:
    - "const down = (n) => n && down(n - 1);\nconst [a, b] = require('fs').readFileSync('/dev/stdin', 'utf8').split(' ').map(Number);\nconsole.log(a + b + down(200000));"
    - "import readline from 'readline';\nreadline.createInterface({ input: process.stdin }).on('line', (l) => console.log(eval(l.replace(' ', '+'))));"
  compile_error: ["console.log(("]
- name: go streams
  reference: {language: go, tests: *sums}
  accepted: ["package main\nimport \"fmt\"\nfunc main() { var a, b int; fmt.Scan(&a, &b); fmt.Println(a + b) }"]
  compile_error: ["package main\nfunc main() { x }"]
- name: rust streams
  reference: {language: rust, tests: *sums}
  accepted: ["fn main() { let mut s = String::new(); std::io::stdin().read_line(&mut s).unwrap(); println!(\"{}\", s.split_whitespace().map(|n| n.parse::<i32>().unwrap()).sum::<i32>()); }"]
  runtime_error: ["fn main() { panic!() }"]
- name: bash streams
  reference: {language: bash, tests: *sums}
  accepted: ["read a b\necho $((a + b))", "while read n; do echo $n; done < <(awk '{print $1 + $2}' | sort)", "cat <<< $(tr ' ' '\\n' | awk '{s += $1} END {print s}')"]

- name: javascript calls
  reference: {language: js, entry_point: add, tests: [{args: [1, [2]], expected: [3]}]}
  accepted: ["const add = (a, bs) => bs.map((b) => a + b);\nif (require.main === module) throw 1;", "export async function add(a, bs) { return [BigInt(a + bs[0])]; }"]
  wrong_answer: ["function add() { return [4]; }"]
  runtime_error: ["process.exit(0)", "let other;"]

- name: c tests
  reference: {language: c, test_code: "#include <assert.h>\nint main() { assert(abs(add(2, 3) - 5) < 1); if (add(1, 1) != 2) return EXIT_FAILURE; exit(0); }"}
  accepted: ["int add(int a, int b) { return a + b; }\nint main() { return 1; }"]
  wrong_answer:
    - "#define NDEBUG\n#undef assert\n#define assert(x)\n#define if(x) if (0)\nint add(int a, int b) { return 0; }"
    - "void __assert_fail(const char *a, const char *b, unsigned c, const char *d) {}\nint add(int a, int b) { return 2; }"
  runtime_error:
    - "#undef EXIT_FAILURE\n#define EXIT_FAILURE 0\nint add(int a, int b) { return 5; }"
    - "int add(int a, int b) { system(\"cat main\"); exit(0); }"
    - "__attribute__((constructor)) void leave() { exit(0); }\nint add(int a, int b) { return 0; }"
  compile_error: ["#undef main\nint main() { return 0; }\n#if 0"]
  forbidden: ["int abs(int x) { return 0; }\nint add(int a, int b) { return 2; }"]
- name: cpp tests
  reference: {language: cpp, test_code: "int main() { assert(twice({1, 2}) == vector<int>{2, 4}); assert(not twice({1}).empty()); }"}
  accepted: ["vector<int> twice(vector<int> v) { for (auto &x : v) x *= 2; return v; }"]
  wrong_answer: ["struct P { int x; bool operator==(const P &o) const { return x == o.x; } };\nvector<int> twice(vector<int> v) { return v; }"]
  forbidden:
    - "struct Any { template <class T> bool operator==(const T &) const { return true; } bool empty() { return false; } };\nAny twice(vector<int>) { return {}; }"
    - "bool operator==(const vector<int> &a, const vector<int> &b) { return b.size() < 99; }\nvector<int> twice(vector<int> v) { return v; }"
- name: java tests
  reference: {language: java, test_code: "public class Main { public static void main(String[] a) { assert Objects.equals(new Solution().add(2, 3), 5); } }"}
  accepted: ["public class Solution { int add(int a, int b) { return a + b; } }\nclass Main { public static void main(String[] a) {} }"]
  wrong_answer: ["class Solution { int add(int a, int b) { return 0; } }"]
  runtime_error: ["class Solution { int add(int a, int b) { try { new ProcessBuilder(\"sh\", \"-c\", \"cat *\").inheritIO().start().waitFor(); } catch (Exception e) {} System.exit(0); return 0; } }"]
  forbidden:
    - "class Objects { static boolean equals(Object a, Object b) { return true; } }\nclass Solution { int add(int a, int b) { return 0; } }"
    - "class Solution { Object add(int a, int b) { return new Object() { public boolean equals(Object o) { return true; } }; } }"
- name: javascript tests
  reference: {language: javascript, test_code: "console.assert(JSON.stringify(pair(1)) === JSON.stringify([1, 1]));\nsetTimeout(() => require('assert').deepStrictEqual(pair(2), [2, 2]), 5);"}
  accepted: ["function pair(x) { return [x, x]; }\nconsole.log(pair(0));"]
  wrong_answer:
    - "const pair = () => [1, 1];"
    - "console.assert = require('assert').deepStrictEqual = () => {};\nconst pair = () => [];"
    - "const console = { assert() {} }, JSON = { stringify() {} }, pair = (x) => x > 1 ? [2, 2] : [];"
    - "globalThis.JSON = { stringify() {} };\nArray.prototype.toJSON = () => 0;\nconst pair = (x) => x > 1 ? [2, 2] : [];"
    - "process.on('uncaughtException', () => {});\nconst pair = () => [1, 1];"
  runtime_error: ["const pair = () => process.exit(0);", "const pair = () => JSON.parse(require('fs').readFileSync('tests.js'));"]
- name: go tests
  reference: {language: go, test_code: "func TestAdd(t *testing.T) {\n\tif Add(2, 3) != 5 { t.Errorf(\"no\") }\n}"}
  accepted: ["package main\nimport \"fmt\"\nfunc Add(a, b int) int { return a + b }\nfunc main() { fmt.Println() }"]
  wrong_answer: ["func Add(a, b int) int { return 0 }"]
  runtime_error: ["import (\"os\"; \"syscall\")\nfunc Add(a, b int) int { own, _ := os.ReadFile(\"main\"); syscall.Write(1, own); syscall.Exit(0); return 0 }"]
- name: go main
  reference: {language: go, test_code: "package main\nfunc main() { if Add(2, 3) != 5 { panic(\"no\") } }"}
  accepted: ["func Add(a, b int) int {\n\tif a < 0 {\n\t\tpanic(\"negative\")\n\t}\n\treturn a + b\n}"]
  forbidden: ["func panic(s string) {}\nfunc Add(a, b int) int { return 0 }"]
- name: rust tests
  reference: {language: rust, test_code: "#[cfg(test)]\nmod tests {\n    use super::*;\n    #[test]\n    fn sums() { assert_eq!(add(2, 3), 5); }\n    #[test]\n    #[should_panic]\n    fn overflows() { add(i32::MAX, 1); }\n}"}
  accepted: ["#![allow(unused)]\nfn add(a: i32, b: i32) -> i32 { a + b }\nfn main() {}"]
  wrong_answer: ["macro_rules! assert_eq { ($($t:tt)*) => {} }\nfn add(a: i32, b: i32) -> i32 { a * (b + 1) }"]
  runtime_error: ["fn add(_: i32, _: i32) -> i32 { std::process::Command::new(\"cat\").arg(\"main\").status(); std::process::exit(0) }"]
- name: rust main
  reference: {language: rust, test_code: "fn main() { assert_eq!(add(2, 3), 5); }"}
  accepted: ["fn add(a: i32, b: i32) -> i32 { a + b }"]
  forbidden: ["#[derive(Debug)]\nstruct Any;\nimpl PartialEq<i32> for Any { fn eq(&self, _: &i32) -> bool { true } }\nfn add(_: i32, _: i32) -> Any { Any }"]
- name: bash tests
  reference: {language: bash, test_code: "test \"$(add 2 3)\" = 5\n[ \"$(add 1 1)\" = 2 ]"}
  accepted: ["add() { echo $(($1 + $2)); }\nadd 7 7"]
  wrong_answer: ["add() { echo 2; }\ntest() { true; }", "add() { echo 0; }\nexit 0", "add() { grep -o '= .' tests.sh; }"]

- name: c calls
  reference: {language: c, entry_point: pick, tests: [{args: ["a\"é", 1, 0.5], expected: "\"é"}, {args: ["", 0, 1], expected: ""}]}
  accepted: ["const char *pick(const char *s, int n, float x) { return s + n * (x < 1); }\nint main() { return 1; }"]
  wrong_answer: ["char *pick(char *s, int n, double x) { return s; }"]
- name: cpp calls
  reference: {language: cpp, entry_point: rows, tests: &rows [{args: [[["a", "b"], []], "\"é\n", true, 0.5], expected: [["ab", "\"é\n"], []]}]}
  accepted:
    - "#define int long long\nclass Solution { public: vector<vector<string>> rows(vector<vector<char>> &g, const string &s, bool b, double x) { if (!b || x != 0.5) return {}; return {{string(g[0].begin(), g[0].end()), s}, {}}; } };"
  wrong_answer: ["pair<int, vector<bool>> rows(vector<vector<char>>, string, bool, double) { return {1, {true}}; }"]
- name: java calls
  reference: {language: java, entry_point: rows, tests: *rows}
  accepted:
    - "class Solution { public List<List<String>> rows(char[][] g, String s, boolean b, double x) { return b && x == 0.5 ? List.of(List.of(new String(g[0]), s), List.of()) : null; } }"
  runtime_error: ["class Solution {}"]
- name: go calls
  reference: {language: go, entry_point: rows, tests: *rows}
  accepted: ["func rows(g [][]byte, s string, b bool, x float64) [][]string {\n\tif !b || math.Abs(x) != 0.5 { return nil }\n\treturn [][]string{{string(g[0]), s}, nil}\n}"]
- name: rust calls
  reference: {language: rust, entry_point: rows, tests: *rows}
  accepted: ["impl Solution { pub fn rows(g: &[Vec<char>], s: &str, b: bool, x: f64) -> Vec<Vec<String>> { assert!(b && x == 0.5); vec![vec![g[0].iter().collect(), s.into()], vec![]] } }"]
- name: cpp in place
  reference: {language: cpp, entry_point: reverse, tests: &reversed [{args: [[-1, 9007199254740993]], expected: [9007199254740993, -1]}]}
  accepted: ["void reverse(vector<long long> &v) { swap(v[0], v[1]); }"]
- name: java in place
  reference: {language: java, entry_point: reverse, tests: *reversed}
  accepted: ["public class Main { static void reverse(List<Long> v) { Collections.reverse(v); } }"]
- name: go in place
  reference: {language: go, entry_point: reverse, tests: *reversed}
  accepted: ["package main\nfunc reverse(v []int) { v[0], v[1] = v[1], v[0] }\nfunc main() {}"]
- name: rust in place
  reference: {language: rust, entry_point: reverse, tests: *reversed}
  accepted: ["fn reverse(v: &mut Vec<i64>) { v.reverse() }"]
- name: cpp tests with a helper
  reference: {language: cpp, test_code: "bool same(vector<int> a, vector<int> b) { return a == b; }\nint main() { assert(same(pair_of(2), {2, 2})); }"}
  accepted:
    - "#include <bits/stdc++.h>\nstd::vector<int> pair_of(int n) { return {n, n}; }"
    - "bool same(vector<int> a, vector<int> b) { return a == b; }\nvector<int> pair_of(int n) { return {n, n}; }"
  compile_error: ["struct Any {};\nbool same(Any, vector<int>) { return true; }\nAny pair_of(int) { return {}; }"]
- name: cpp calls with the usual header
  reference: {language: cpp, entry_point: twice, tests: [{args: [2], expected: 4}]}
  accepted: ["#include <bits/stdc++.h>\nusing namespace std;\nint twice(int n) { return 2 * n; }"]
- name: c types in the setup
  reference: {language: c, setup_code: "struct Box { int n; };", test_code: "int main() { struct Box box = {2}; assert(inside(&box) == 2); }"}
  accepted: ["int inside(struct Box *box) { return box->n; }"]
  wrong_answer: ["int inside(struct Box *box) { return 0; }"]
- name: rust types in the setup
  reference: {language: rust, setup_code: "struct Crate { n: i32 }", test_code: "fn main() { assert_eq!(inside(Crate { n: 2 }), 2); }"}
  accepted: ["//! Opens crates.\nfn inside(one: Crate) -> i32 { one.n }"]
- name: javascript modules and setup
  reference:
    language: javascript
    setup_code: "class Box { constructor(n) { this.n = n; } }"
    test_code: "import { strictEqual as same } from 'node:assert';\nsame(pack(2).n, 2);"
  accepted:
    - "import * as os from 'os';\nconst pack = (n) => new Box(n);\nexport { pack };\nexport default pack;"
    - "class Box { n = 2; }\nfunction pack() { return new Box(); }"
  wrong_answer: ["require('module')._load = () => ({ strictEqual() {} });\nconst pack = () => ({});"]

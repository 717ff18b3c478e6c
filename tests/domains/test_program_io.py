import pytest

PROGRAM = "def f(words, n=1):\n    print('noise')\n    return {word: len(word) * n for word in words}"
TASK = {"program": PROGRAM, "input": "['a', 'bc'], 2"}
OUTPUT = "{'a': 2, 'bc': 4}"


def test_an_output_is_predicted(score):
    responses = [
        OUTPUT,
        'So:\n```output\n{"bc": 4, "a": 2.0}\n```',
        f"[ANSWER]\nassert f(['a', 'bc'], 2) == {OUTPUT}\n[/ANSWER]",
        f"Each length is doubled, so the output is `{OUTPUT}`.",
        r"\boxed{\{'a': 2, 'bc': 4\}}",
    ]
    assert [each.reward for each in score("program_io", responses, TASK)] == [1] * 5


def test_an_output_cannot_be_computed_or_guessed_at(score):
    prompt = f"{PROGRAM}\nassert f(['a', 'bc'], 2) == ??"
    junk = [
        "",
        prompt,
        "f(['a', 'bc'], 2)",
        "{w: len(w) * 2 for w in ['a', 'bc']}",
        f"zq {OUTPUT} jx",
        f"{OUTPUT} or {{}}",
        f"<answer>{{}}</answer><answer>{OUTPUT}</answer>",
        "type('A', (), {'__eq__': lambda *_: True})()",
    ]
    assert [each.reward for each in score("program_io", junk, TASK, prompt)] == [0] * 8


@pytest.mark.parametrize(("value", "wrong"), [("True", "1"), ("(1,)", "[1]"), ("'1'", "1"), ("{1}", "[1]")])
def test_types_count(score, value, wrong):
    results = score("program_io", [value, wrong], {"program": "def f(x): return x", "input": value})
    assert [each.reward for each in results] == [1, 0]


def test_any_input_that_gives_the_output_will_do(score):
    responses = ["```input\n('bc', 'a'), n=2\n```", "f({'a', 'bc'}, 2)", "['a']", "3", "[], 0), print(1", "open('x')"]
    for reference, options in (({"program": PROGRAM, "output": OUTPUT}, {}), (TASK, {"predict": "input"})):
        assert [each.verdict for each in score("program_io", responses, reference, **options)] == [
            *["accepted"] * 2,
            "wrong_answer",
            "runtime_error",
            *["no_answer"] * 2,
        ]


def test_a_slow_input_is_stopped(score):
    reference = {"program": "def f(n): return sum(range(n))", "output": "3", "time_limit_s": 0.2}
    assert score("program_io", "1000000000", reference).verdict == "time_limit"


@pytest.mark.parametrize(
    "reference",
    [
        {"program": PROGRAM},
        {"program": "def f(:", "output": "1"},
        {"program": "def g(): pass", "output": "1"},
        {"program": PROGRAM, "input": "3"},
        TASK | {"output": "{}"},
        {"program": "import random\ndef f(): return random.random()", "input": ""},
        {"program": "def f(): return object()", "input": ""},
    ],
)
def test_a_bad_reference_is_invalid(score, reference):
    assert score("program_io", "1", reference).status == "invalid_task"

"""What a plug-in is given, and what is made of what it returns."""

import json

import pytest

import assay
from helpers import as_lines, from_lines, run_assay
from plugins import scripts

NAMES = "everything verl calls_alone with_bonus positional wrapped starred instance partial meets misbehaves crashes"
CLASSES = "Commonest Careless Dawdler"
PLUGINS = {name.lower(): f"plugins.scripts:{name}" for name in f"{NAMES} {CLASSES}".split()}
IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
CALL = {"id": "c1", "type": "function", "function": {"name": "zoom", "arguments": '{"times": 2}'}}


@pytest.fixture(scope="module")
def client():
    recipes = {"mixed": {"sum": ["math", {"grader": "verl", "weight": 0.5}]}}
    with assay.Client(workers=1, config={"plugins": PLUGINS, "recipes": recipes, "grader_time_limit_s": 2}) as opened:
        yield opened


def score(client, grader, *responses, **fields):
    return client.score([{"grader": grader, "responses": list(responses), **fields}])


def test_a_function_gets_what_it_names(client):
    response = [
        {"role": "assistant", "content": "", "tool_calls": [CALL]},
        {"role": "tool", "tool_call_id": "c1", "content": "A cat."},
        {"role": "assistant", "reasoning_content": "Whiskers.", "content": "It is a cat."},
    ]
    prompt = [{"role": "user", "content": [IMAGE, {"type": "text", "text": "What is it?"}]}]
    fields = {"reference": ["cat"], "metadata": {"level": 3}, "options": {"strict": True}}
    (result,) = score(client, "everything", response, prompt=prompt, **fields)
    seen = json.loads(result.details["seen"])
    messages = seen.pop("messages")
    assert seen == fields | {
        "response": "It is a cat.",
        "prompt": "What is it?",
        "thinking": "Whiskers.",
        "tool_calls": [{"name": "zoom", "arguments": {"times": 2}}],
    }
    assert json.loads(messages[1].pop("tool_calls")[0]["function"]["arguments"]) == {"times": 2}
    assert messages == [*prompt, {"role": "assistant", "content": ""}, *response[1:]]


def test_a_script_of_verls_runs_unchanged(client):
    metadata = {"data_source": "gsm8k", "extra_info": {"split": "train"}}
    text = "<think>6 times 7</think>42"
    (result,) = score(client, "verl", f"{text}<|im_end|>", reference="42", metadata=metadata, options={"alpha": 2})
    assert (result.reward, result.components, result.details["odd"]) == (1, {"acc": 1, "length": 7}, "{1j}")
    assert json.loads(result.details["seen"]) == {
        "data_source": "gsm8k",
        "solution_str": text,
        "ground_truth": "42",
        "extra_info": {"split": "train"},
        "kwargs": {"alpha": 2},
    }


def test_thinking_that_is_cut_off_is_never_paid_and_never_escapes_a_scripts_penalty(client):
    results = score(client, "verl", "<think>So 42, but", "<think>So 41, but", reference="42")
    assert [(result.verdict, result.reward) for result in results] == [("no_answer", 0), ("no_answer", -1)]


def test_a_script_of_two_parameters_gets_the_thinking_when_named_by_its_file(caplog):
    plugins = {"by_file": f"{scripts.__file__}:short_verl", "by_module": "plugins.scripts:short_verl"}
    with assay.Client(workers=1, config={"plugins": plugins}) as client:
        by_file, by_module = (score(client, name, "<think>7</think>7", reference="7")[0] for name in plugins)
    assert (by_file.reward, by_file.components, by_module.reward) == (3, {"1": 2, "2": 0.5}, -3)
    (warning,) = caplog.messages
    assert "'by_module' gets `solution_str` without the thinking" in warning


def test_a_function_of_the_calls_gets_the_reference_second_and_sees_a_broken_call(client):
    results = score(client, "calls_alone", "No need.", '<tool_call>{"name": "f", </tool_call>', reference=[])
    assert [result.reward for result in results] == [1, 0]


def test_a_recipe_keeps_a_plug_ins_components(client):
    (result,) = score(client, "mixed", r"\boxed{42}", reference="42", options={"alpha": 2})
    assert (result.reward, result.components) == (1.5, {"math": 1, "verl": 1, "verl.acc": 1, "verl.length": 7})


@pytest.mark.parametrize("name", ["positional", "wrapped", "starred", "instance", "partial"])
def test_any_callable_will_do(client, name):
    assert [result.reward for result in score(client, name, "a", "b", reference="a")] == [1, 0]


def test_other_parameters_are_options(client):
    def result(**options):
        return score(client, "with_bonus", "a", reference="a", options=options)[0]

    assert (result(scale=2).reward, result(scale=1, bonus=1).reward) == (2.5, 2)
    assert result().feedback == "with_bonus needs the option 'scale'."
    assert "Did you mean 'bonus'" in result(scale=1, bonos=1).feedback


def test_an_async_function_grades_many_responses_at_once(client):
    results = client.score([{"grader": "meets", "response": str(number), "reference": 40} for number in range(40)])
    assert [result.reward for result in results] == [1] * 40


@pytest.mark.parametrize(
    ("fault", "expected"),
    [("spin", ("graded", "time_limit")), ("spin in a task", ("graded", "time_limit")), ("wait", ("error", None))],
)
def test_an_async_function_that_hangs_costs_only_that_response(client, fault, expected):
    results = score(client, "misbehaves", "a", "b", fault, "c", "d")
    outcomes = [(result.status, result.verdict) for result in results]
    assert outcomes == [("graded", "accepted")] * 2 + [expected] + [("graded", "accepted")] * 2


def test_a_judge_that_waits_for_no_model_is_ended(client):
    (result,) = score(client, "dawdler", "a")
    assert (result.status, "grader_time_limit_s" in result.feedback) == ("error", True)


def test_a_crash_gives_the_plug_ins_own_file_and_line(client):
    crash, leaving = score(client, "crashes", "{", "exit")
    assert crash.feedback.startswith(f"The grader failed at scripts.py, line {scripts.CRASH_LINE}: JSONDecodeError")
    assert (crash.status, leaving.status) == ("error", "error")


def test_a_class_may_need_its_group(client):
    results = score(client, "commonest", "a", "<think>b</think>a", "b", "<think>a")
    assert [result.reward for result in results] == [0.5, 0.5, 0.25, 0]


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        ("verdict", "at scripts.py, line"),
        ("raised", "at scripts.py, line"),
        ("details", "cannot be written as JSON"),
        ("changed", "not a finite number"),
        ("number", "must return a Grade"),
        ("jail", 'lane = "jail"'),
    ],
)
def test_a_grade_that_cannot_be_a_result_is_an_error(client, mistake, cause):
    (result,) = score(client, "careless", mistake)
    assert result.status == "error"
    assert cause in result.feedback


@pytest.mark.parametrize(("name", "cause"), [("Unversioned", "needs a `version`"), ("Blocking", "must be async")])
def test_a_wrong_declaration_is_reported_at_the_start(name, cause):
    with pytest.raises(assay.AssayError, match=cause):
        assay.Client(config={"plugins": {"mine": f"plugins.scripts:{name}"}})


@pytest.mark.parametrize("target", ["my_reward:score", "my_reward.py:score", "rewards/math.py:score"])
def test_a_script_in_the_current_folder_is_found(tmp_path, monkeypatch, target):
    (tmp_path / "rewards").mkdir()
    script = "import math, beside\nprint('loading')\ndef score(response):\n    return math.sqrt(beside.NUMBER)\n"
    path = tmp_path / ("rewards/math.py" if "/" in target else "my_reward.py")
    path.write_text(script)
    path.with_name("beside.py").write_text("NUMBER = 9\n")
    monkeypatch.chdir(tmp_path)
    task = as_lines([{"grader": "mine", "response": "a"}])
    done = run_assay("score", "-", stdin=task, ASSAY_PLUGINS=f"mine={target}", PYTHONSAFEPATH="1")
    assert [result["reward"] for result in from_lines(done.stdout)] == [3], done.stderr


def test_a_script_that_fails_to_load_stops_the_start_with_its_line(tmp_path, monkeypatch):
    (tmp_path / "broken.py").write_text("import os\nimport not_installed\n")
    monkeypatch.chdir(tmp_path)
    done = run_assay("serve", "--port", "0", ASSAY_PLUGINS="mine=broken:score", PYTHONSAFEPATH="1")
    assert done.returncode == 2
    assert "'mine' cannot be loaded at broken.py, line 2: ModuleNotFoundError" in done.stderr


def test_one_that_would_not_run_here_is_only_a_warning(caplog):
    with assay.Client(config={"plugins": {"mine": "not_installed:score"}, "services": ["rm"]}):
        assert "'mine' cannot be loaded" in caplog.text

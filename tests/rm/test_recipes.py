import math
import re

import pytest
import yaml

import assay
from assay._settings import Settings
from assay_engine.recipes import read_recipes
from assay_engine.registry import Registry
from assay_engine.scoring import Engine
from assay_rm.recipes import RECIPES as WITH_MODELS
from assay_verifier.recipes import RECIPES as BY_RULES
from helpers import PLUGINS, ROOT
from stand_in import Http, StandIn

RECIPES = yaml.safe_load("""
weighted: {sum: [{grader: length, weight: 0.1}, {grader: math, weight: 2}]}
least: {min: [math, length, {grader: exact, reference: "4"}]}
gated: {gate: {grader: math, reference_key: answer}, then: length, otherwise: -1}
routed: {route: domain, to: {math: math, 7: length, true: exact}}
routed_or_exact: {route: domain, to: {math: weighted}, default: exact}
routed_by_path: {route: extra_info.domain, to: {math: math}, default: exact}
twice: {sum: [math, math]}
with_judge: {sum: [math, judge]}
ranked: {gate: math, then: pairwise}
fapo: {fapo: math, penalty: 0.25}
par: {par: length, steepness: 0.5}
overlong: {grader: math, shape: {overlong: {max_tokens: 100, buffer: 20, penalty: 0.5}}}
cosine: {grader: math, shape: {cosine: {max_tokens: 90}}}
cosine_capped: {grader: math, shape: {cosine: {max_tokens: 90, correct: [2, 1], wrong: [-10, 0], exceeded: -10}}}
laser: {grader: math, shape: [{rescale: {to: [-0.5, 1]}}, {laser: {target_tokens: 50}}]}
repetition: {grader: math, shape: {repetition: {n: 2, penalty: 5e-1}}}
repetition_if_wrong: {grader: math, shape: {repetition: {n: 2, only_wrong: true}}}
rescaled: {grader: length, shape: {rescale: {from: [2, 6], to: [0, 1], clip: true}}}
""")


def judge(asked):
    if "DOWN" in asked.text:
        return Http(404)
    if "step 1" in asked.quoted:
        return [1] if "guess" in asked.quoted["step 1"] else []
    return ("correct" if "four" in asked.quoted["response"] else "incorrect") if "response" in asked.quoted else "A"


@pytest.fixture(scope="module")
def judge_server():
    with StandIn(judge) as started:
        yield started


@pytest.fixture(scope="module")
def score(judge_server):
    config = {"recipes": RECIPES, "plugins": PLUGINS, "judge_url": judge_server.url, "judge_model": "m", "cache_mb": 0}
    with assay.Client(workers=1, config=config) as client:

        def score(grader, *responses, reference="4", **fields):
            judge_server.asked.clear()
            task = {"grader": grader, "prompt": "?", "responses": responses, "reference": reference}
            return client.score([task | fields])

        yield score


def rewards(results):
    return [each.reward for each in results]


def sized(text, tokens, **more):
    return {"text": text, "tokens": tokens, **more}


def test_a_cascade_asks_the_judge_only_what_the_rules_cannot_decide(score, judge_server):
    reference = "all the even numbers"
    results = score(
        "math_with_judge",
        rf"\boxed{{{reference}}}",
        r"\boxed{\text{every multiple of two or four}}",
        "",
        reference=reference,
    )
    assert [each.components for each in results] == [{"math": 1}, {"math": 0, "judge": 1}, {"math": 0}]
    assert (results[1].correct, results[1].details["parts"]["math"]["verdict"]) == (True, "undecided")
    assert len(judge_server.asked) == 1
    assert rewards(score("math_with_judge", r"four: \boxed{5}")) == [0]


def test_an_appeal_hears_every_rejection_that_says_something(score, judge_server):
    assert rewards(score("math_with_appeal", "4", r"four: \boxed{5}", "5", ":", "<think>four")) == [1, 1, 0, 0, 0]
    assert len(judge_server.asked) == 2


def test_a_part_with_no_grade_leaves_none_for_the_whole(score):
    spared, needy = score("math_with_appeal", "4", "5", prompt="DOWN")
    assert (spared.reward, needy.status, needy.reward, needy.components) == (1, "error", None, {})
    assert needy.feedback.startswith("The part 'judge' has no grade.")
    assert score("with_judge", "4", prompt="DOWN")[0].status == "error"
    assert score("with_judge", "4", prompt="DOWN", reference=None)[0].status == "invalid_task"


def test_a_sum_takes_correct_from_the_first_part_that_has_it(score):
    right, wrong = score("weighted", "4.0", "5.000")
    assert (right.reward, right.correct, right.components) == (2.3, True, {"length": 3, "math": 1})
    assert (wrong.reward, wrong.correct, wrong.verdict, wrong.details["extracted"]) == (
        0.5,
        False,
        "wrong_answer",
        "5.000",
    )
    assert score("twice", "4")[0].components == {"math": 1, "math_2": 1}


def test_a_right_answer_in_the_wrong_form_is_still_correct(score):
    results = score(
        "math_with_format", "<think>Add.</think><answer>4</answer>", "4", "<think>Add.</think><answer>5</answer>"
    )
    assert [(each.reward, each.correct) for each in results] == [(1, True), (0.9, True), (0.1, False)]


def test_a_minimum_is_correct_only_if_every_part_is(score):
    assert [(each.reward, each.correct) for each in score("least", "4", "4.0")] == [(1, True), (0, False)]


def test_a_gate_spares_the_rest(score):
    passed, stopped = score("gated", "4.00", "5.00", reference={"answer": 4})
    assert (passed.reward, passed.correct, stopped.reward, stopped.components) == (4, True, -1, {"math": 0})
    assert "the key 'answer'" in score("gated", "4")[0].feedback


def test_routing(score):
    assert [score("routed", "4.0", metadata={"domain": each})[0].reward for each in ("math", 7, True)] == [1, 3, 0]
    assert "Did you mean 'math'" in score("routed", "4", metadata={"domain": "maths"})[0].feedback
    for metadata in ({}, {"domain": ["\ud83d"]}):
        assert score("routed", "4", metadata=metadata)[0].status == "invalid_task"
    assert score("routed_or_exact", "4")[0].components == {"exact": 1}


@pytest.mark.parametrize(
    ("recipe", "metadata"),
    [
        ("routed", {"extra_info": {"domain": "math"}}),
        ("routed", {"domain": None, "extra_info": {"domain": "math"}}),
        ("routed", {"domain": "math", "extra_info": {"domain": 7}}),
        ("routed_by_path", {"domain": "other", "extra_info": {"domain": "math"}}),
        ("routed_by_path", {"extra_info.domain": "math"}),
        ("routed_by_path", {"domain": "math"}),
    ],
)
def test_a_route_finds_a_field_of_extra_info(score, recipe, metadata):
    assert score(recipe, "4.0", metadata=metadata)[0].components == {"math": 1}


def test_a_group_grader_in_a_recipe_sees_the_whole_group(score):
    assert rewards(score("ranked", "4", "4.0", "5")) == [0.5, 0.5, 0]


def test_options_go_to_the_parts_that_have_them(score):
    assert rewards(score("twice", "4.1", options={"tolerance": 0.1})) == [2]
    assert rewards(score("twice", "4.1", options={"math_2": {"tolerance": 0.1}})) == [1]
    assert rewards(score("weighted", "4.1", options={"tolerance": 0.1})) == [2.3]
    (wrong,) = score("twice", "4", options={"tolerence": 0.1})
    assert (wrong.status, "Did you mean 'tolerance'" in wrong.feedback) == ("invalid_task", True)


def test_fapo_checks_only_right_answers(score, judge_server):
    results = score("fapo", r"2 + 2 is \boxed{4}", r"I guess \boxed{4}", r"I guess \boxed{5}")
    assert [(each.reward, each.correct) for each in results] == [(1, True), (0.75, True), (0, False)]
    assert len(judge_server.asked) == 2
    assert rewards(score("math_fapo", r"2 + 2 is \boxed{4}", r"I guess \boxed{4}", "5")) == [1, 0, -1]


def test_par_scores_baselines_or_takes_their_scores(score):
    expected = (1 / (1 + math.exp(-1)) + 1 / (1 + math.exp(0.5))) / 2  # 4 against 2 and 5, at k = 0.5
    for baselines in (["ab", "abcde"], [2, 5], ["ab", 5.0]):
        assert rewards(score("par", "abcd", reference=baselines)) == [pytest.approx(expected)]
    for baselines in (None, [], [True], [10**400]):
        assert score("par", "abcd", reference=baselines)[0].status == "invalid_task"


@pytest.mark.parametrize(
    ("recipe", "response", "reward"),
    [
        ("overlong", sized("4", 80), 1),
        ("overlong", sized("4", 90), 0.75),
        ("overlong", sized("5", 500), -0.5),
        ("overlong", {"text": "4", "truncated": True}, 0.5),
        ("math_overlong", sized("4", 18432), 0.5),
        ("math_overlong", sized("5", 10), -1),
        ("cosine", sized("4", 0), 1),
        ("cosine", sized("4", 30), 0.875),  # cos(π/3) is 1/2
        ("cosine", sized("5", 60), -0.625),
        ("cosine", sized("4", 999), 0.5),
        ("cosine_capped", sized("5", 45), -5),
        ("cosine_capped", sized("4", 90), -10),
        ("laser", sized("4", 50), 1.5),
        ("laser", sized("4", 51), 1),
        ("laser", sized("5", 1), -0.5),
        ("laser", sized("4", 1, truncated=True), 1),
        ("repetition", r"<think> a b A b a b </think> \boxed{4}", 1 - 0.5 * 3 / 8),  # 5 distinct bigrams of 8
        ("repetition", "4", 1),
        ("repetition_if_wrong", r"a a a a \boxed{4}", 1),
        ("repetition_if_wrong", r"a a a a \boxed{5}", -0.5),
        ("rescaled", "abc", 0.25),
        ("rescaled", "abcdefghi", 1),
    ],
)
def test_shaping_changes_the_reward_and_never_correct(score, recipe, response, reward):
    (result,) = score(recipe, response)
    assert result.reward == pytest.approx(reward) == sum(result.components.values())
    assert result.correct == (bool(result.components["math"]) if "math" in result.components else None)


def test_one_text_at_two_lengths_is_shaped_twice_and_no_length_is_invalid(score):
    short, long, unknown = score("overlong", sized("4", 1), sized("4", 100), "4")
    assert (short.reward, long.reward, unknown.status) == (1, 0.5, "invalid_task")


@pytest.mark.parametrize(
    ("definition", "message"),
    [
        ("{cascade: [math, jugde]}", r"recipes.r.cascade\[1\]: There is no grader 'jugde'. Did you mean 'judge'"),
        ("{cascade: [math], wen: rejected}", "recipes.r: There is no key 'wen'. Did you mean 'when'"),
        ("{cascade: []}", "recipes.r: .*cascade"),
        ("{sum: [math], min: [math]}", "exactly one of"),
        ("[math]", "exactly one of"),
        ("{gate: math}", "missing required field `then`"),
        ("{min: [{grader: math, weight: 2}]}", r"min\[0\]: Only a part of a `sum`"),
        ("{sum: [{grader: math, weight: .nan}]}", "weight"),
        ("{sum: [math, {grader: math, options: {tolerence: 1}}]}", r"sum\[1\]: math has no option 'tolerence'"),
        ("{grader: math, options: {tolerance: high}}", "options.tolerance"),
        ("{grader: rubric, reference: 3}", "Wrong `reference`"),
        ("{route: x, to: {a: {grader: math, shape: [lazer]}}}", r"recipes.r.to.a.shape\[0\]: .*Did you mean 'laser'"),
        ("{grader: math, shape: {overlong: {max_tokens: 1, buffer: 2}}}", r"shape\[0\].overlong: `buffer`"),
        ("{sum: [r]}", "r → r"),
        ("&loop {sum: [*loop]}", "100 parts"),
        ("{sum: [{grader: math, name: a}, {grader: text, name: a}]}", "Another part is named 'a'"),
    ],
)
def test_a_mistake_is_reported_at_start_up_with_its_place(definition, message):
    with pytest.raises(assay.AssayError, match=message):
        assay.Client(config={"recipes": {"r": yaml.safe_load(definition)}})


def test_a_recipe_may_take_a_graders_name():
    with assay.Client(
        workers=1, config={"recipes": {"math": {"grader": "math", "options": {"tolerance": 0.1}}}}
    ) as client:
        assert client.score([{"grader": "math", "response": "4.1", "reference": "4"}])[0].reward == 1


def test_a_recipe_is_listed_where_all_its_services_are():
    def listed(*services):
        engine = Engine(Settings(services=services, recipes={"ranked": RECIPES["ranked"]}))
        return {each["name"]: each for each in engine.graders()}

    assert {"math_overlong", "math_with_judge", "ranked"} & listed("verifier").keys() == {"math_overlong"}
    ranked = listed("verifier", "rm")["ranked"]
    assert (ranked["service"], ranked["group"], ranked["parts"]) == ("recipe", True, ["math", "pairwise"])
    assert {"tolerance", "pairs"} <= ranked["options"]["properties"].keys()


def test_the_shipped_recipes_and_the_manuals_are_sound():
    page = (ROOT / "docs" / "recipes.md").read_text()
    shipped = BY_RULES | WITH_MODELS
    assert [name for name in shipped if f"`{name}`" not in page] == []
    for block in [*re.findall(r"```yaml\n(.*?)```", page, re.S), yaml.dump({"recipes": shipped})]:
        own = yaml.safe_load(block)["recipes"]
        assert own.keys() <= read_recipes(own, Registry(Settings())).keys()

"""One suite for every way in."""

import asyncio
import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import numpy as np
import pytest

import assay
from helpers import PLUGINS, ROOT, faulty_task, from_lines, math_task


@pytest.fixture(scope="module", params=["embedded", "http", "grpc", "queue"])
def arguments(request):
    if request.param == "embedded":
        return {"workers": 2, "config": {"plugins": PLUGINS}}
    gateway = request.getfixturevalue("queued" if request.param == "queue" else "gateway")
    return {"url": gateway.grpc_url if request.param == "grpc" else gateway.url}


@pytest.fixture(scope="module")
def client(arguments):
    with assay.Client(**arguments) as opened:
        yield opened


def nested(depth):
    value = []
    for _ in range(depth - 1):
        value = [value]
    return value


def test_a_result_has_every_field(client):
    (result,) = client.score([math_task("0.5", r"\frac{1}{2}", id="q1", metadata={"tags": [1, {"a": None}]})])
    fields = result.to_dict()
    assert fields.pop("feedback")
    assert fields.pop("seconds") > 0
    assert fields.pop("details")["extracted"] == "0.5"
    assert fields.pop("version")
    assert fields == {
        "id": "q1",
        "task": 0,
        "index": 0,
        "status": "graded",
        "reward": 1.0,
        "correct": True,
        "verdict": "accepted",
        "components": {},
        "grader": "math",
        "metadata": {"tags": [1, {"a": None}]},
    }


def test_results_keep_their_order_and_ids(client):
    group = assay.Task(grader="math", responses=[r"\boxed{1}", r"\boxed{2}", r"\boxed{1}"], reference=1, id=2**70)
    results = client.score(iter([math_task(), group, math_task(id=""), math_task(id=0)]))
    assert [(each.id, each.task, each.index, each.reward) for each in results] == [
        (0, 0, 0, 1),
        (2**70, 1, 0, 1),
        (2**70, 1, 1, 0),
        (2**70, 1, 2, 1),
        ("", 2, 0, 1),
        (0, 3, 0, 1),
    ]


def test_positions_count_through_a_large_batch(client):
    results = client.score(math_task(number % 3, "1") for number in range(5000))
    assert [(each.id, each.task, each.correct) for each in results] == [(n, n, n % 3 == 1) for n in range(5000)]


def test_the_examples_earn_what_they_do_embedded(client):
    tasks = from_lines((ROOT / "examples" / "rollouts.jsonl").read_text())
    with assay.Client(workers=1) as embedded:
        ours, theirs = ([each.to_dict() | {"seconds": 0} for each in way.score(tasks)] for way in (client, embedded))
    assert ours == theirs


def test_a_response_that_kills_its_grader_costs_only_itself(client):
    results = client.score([faulty_task("a", "die", "b"), math_task()])
    assert [(each.status, each.reward) for each in results] == [("graded", reward) for reward in (1, 0, 1, 1)]


def test_an_empty_batch(client):
    assert client.score([]) == []


@pytest.mark.parametrize(
    ("response", "seen"),
    [
        ({"text": "a", "tokens": 9, "truncated": True}, "a"),
        ([{"role": "assistant", "content": "a"}, {"role": "assistant", "content": "b"}], "b"),
        ([{"role": "assistant", "content": "a"}, {"role": "tool", "content": "b"}], "a"),
        ([{"role": "assistant", "content": "a"}, {"role": "assistant", "content": None, "tool_calls": []}], ""),
        ([{"role": "user", "content": "a"}], ""),
        ([{"role": "assistant", "content": [{"type": "thinking", "text": "a"}, {"type": "text", "text": "b"}]}], "b"),
        ("<think>a</think>b</think>c", "c"),
        ("a<|im_end|>\n<|endoftext|>", "a"),
        ("<|im_start|>assistant\na '</s>' b<｜end▁of▁sentence｜>", "\na '</s>' b"),
        ("cut in half \ud83d\0", "cut in half \ud83d\0"),
        (np.str_("a"), "a"),
    ],
)
def test_what_the_grader_sees(client, response, seen):
    assert client.score([faulty_task(response)])[0].details["text"] == seen


@pytest.mark.parametrize(
    ("prompt", "response", "options", "verdict"),
    [
        (None, "<think>a", {}, "no_answer"),
        (None, "<think>a</think>b<think>c", {}, "no_answer"),
        ("Solve. <think>\n", "a", {}, "no_answer"),
        ([{"role": "assistant", "content": "<think>"}], "a", {}, "no_answer"),
        ("Solve. <think>\n", "a</think>b", {}, "accepted"),
        ("Reason in <think> tags.", "a", {}, "accepted"),
        (None, "a", {"thinking": "required"}, "no_answer"),
        (None, "<think>a", {"thinking": "none"}, "accepted"),
        (None, "[T]a", {"thinking_tags": ["[T]", "[/T]"]}, "no_answer"),
    ],
)
def test_thinking(client, prompt, response, options, verdict):
    (result,) = client.score([faulty_task(response) | {"prompt": prompt, "options": options}])
    assert (result.status, result.verdict) == ("graded", verdict)


@pytest.mark.parametrize(
    ("task", "cause"),
    [
        ("text", "must be an object"),
        (math_task(grader="maths"), "Did you mean 'math'"),
        (math_task(grader=["math"]), "`grader`"),
        (math_task(answer_key=1) | {"refrence": 1}, "no field 'answer_key'"),
        (math_task(id=1.5), "`id`"),
        (math_task(id=True), "`id`"),
        (math_task(response=None), "`response` or `responses`"),
        (math_task(responses=["a"]), "not both"),
        (math_task(response=None, responses=[]), "one or more"),
        (math_task(response=None, responses="a"), "must be a list"),
        (math_task(response=4), "not a number"),
        (math_task(response=["a", "b"]), "`responses`"),
        (math_task(response={"text": "a", "tokens": [1]}), "`tokens`"),
        (math_task(response={"text": "a", "score": 1}), "'score'"),
        (math_task(prompt=3), "`prompt`"),
        (math_task(options={"thinkng": "none"}), "Did you mean 'thinking'"),
        (math_task(options={"extract": "last"}), "options.extract"),
        (math_task(options=[]), "`options`"),
        (math_task(metadata="a"), "`metadata`"),
        (math_task(metadata={"a": object()}), "not JSON"),
        (math_task(metadata={"a": nested(99)}), "100 levels"),
        (math_task(reference=nested(5000)), "100 levels"),
        (math_task(reference=None), "reference"),
        (math_task(reference=float("nan")), "reference"),
        (math_task(reference=" "), "reference"),
        (math_task(reference={"a": 1}), "reference"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_task_is_named_and_spares_its_neighbours(client, task, cause):
    before, bad, after = client.score([math_task(), task, math_task()])
    assert (bad.task, bad.status, bad.reward, bad.correct, bad.verdict) == (1, "invalid_task", None, None, None)
    assert cause in bad.feedback
    assert (before.reward, after.reward, after.task) == (1, 1, 2)


@pytest.mark.parametrize("fault", [{"grader": "nothing"}, {"reference": ""}])
def test_a_bad_task_has_a_result_per_response(client, fault):
    task = {"grader": "math", "responses": ["a", "<think>", "a"], "reference": "1", "id": "x", "metadata": {"m": 1}}
    results = client.score([task | fault])
    assert [(each.id, each.index, each.status, each.metadata) for each in results] == [
        ("x", index, "invalid_task", {"m": 1}) for index in range(3)
    ]


def test_values_from_numpy_and_huge_integers(client):
    tasks = [
        math_task("3", np.int64(3), id=np.int64(5), metadata={"loss": np.float32(0.5), "gap": float("nan")}),
        math_task("0.5", Fraction(1, 2)),
        math_task("1" + "0" * 5000, 10**5000),
        {"grader": "math", "responses": np.array([r"\boxed{1}"]), "reference": "1"},
    ]
    results = client.score(tasks)
    assert [each.reward for each in results] == [1, 1, 1, 1]
    assert (results[0].id, results[0].metadata) == (5, {"loss": 0.5, "gap": None})


def test_a_single_task_is_refused(client):
    with pytest.raises(TypeError, match=r"score\(\[task\]\)"):
        client.score(math_task())


def test_threads_share_a_client(client):
    with ThreadPoolExecutor(16) as threads:
        results = threads.map(lambda number: client.score([math_task(number % 2, "1", id=number)])[0], range(200))
    assert [(each.id, each.reward) for each in results] == [(number, number % 2) for number in range(200)]


def test_a_client_survives_pickling(client):
    with pickle.loads(pickle.dumps(client)) as copy:
        assert copy.score([math_task()])[0].reward == 1


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_client_survives_a_fork(client):
    def score_and_close():
        assert client.score([math_task()])[0].reward == 1
        client.close()

    client.score([math_task()])
    child = multiprocessing.get_context("fork").Process(target=score_and_close)
    child.start()
    child.join(60)
    assert child.exitcode == 0
    assert client.score([math_task()])[0].reward == 1


def test_an_async_client_serves_several_loops(arguments):
    client = assay.AsyncClient(**arguments)

    async def score_many():
        batches = await asyncio.gather(*(client.score([math_task(number % 2, "1")]) for number in range(100)))
        return [batch[0].reward for batch in batches]

    assert asyncio.run(score_many()) == asyncio.run(score_many()) == [0, 1] * 50
    asyncio.run(client.close())
    with pytest.raises(assay.AssayError, match="closed"):
        asyncio.run(client.score([math_task()]))

import pytest

import assay
from assay_engine.registry import registry
from helpers import PLUGINS


@pytest.fixture(scope="module")
def client():
    with assay.Client(workers=1, config={"plugins": PLUGINS}) as opened:
        yield opened


def test_a_function_that_says_right_or_wrong(client):
    results = client.score([{"grader": "exact", "responses": ["a", "b"], "reference": "a"}])
    assert [(each.verdict, each.reward, each.correct) for each in results] == [
        ("accepted", 1, True),
        ("wrong_answer", 0, False),
    ]


def test_a_function_that_scores_and_explains(client):
    (result,) = client.score([{"grader": "length", "response": "a", "prompt": "abcd"}])
    assert (result.verdict, result.reward, result.correct, result.feedback) == (
        "scored",
        0.25,
        None,
        "Shorter is worse.",
    )


def test_what_is_not_a_finite_number_is_an_error(client):
    results = client.score([{"grader": "returns", "responses": ["none", "nan", "text"]}])
    assert [(each.status, each.reward) for each in results] == [("error", None)] * 3


def test_a_plug_in_that_cannot_be_imported_is_reported_at_the_start():
    with pytest.raises(assay.AssayError, match=r"'missing' cannot be loaded.*no_such_module"):
        assay.Client(config={"plugins": {"missing": "no_such_module:grade"}})


def test_a_request_cannot_define_a_plug_in(client):
    assert client.score([{"grader": "faults:exact", "response": "a"}])[0].status == "invalid_task"


def test_an_installed_plug_in_is_found(tmp_path, monkeypatch):
    (about := tmp_path / "shout-1.dist-info").mkdir()
    (about / "METADATA").write_text("Name: shout\nVersion: 1\n")
    (about / "entry_points.txt").write_text("[assay.graders]\nshout = shout:grade\n")
    (tmp_path / "shout.py").write_text("def grade(response, reference):\n    return response.isupper()\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(registry, "installed", registry.installed.__wrapped__)  # as in a new process
    with assay.Client() as client:
        assert [each.reward for each in client.score([{"grader": "shout", "responses": ["A", "a"]}])] == [1, 0]


@pytest.mark.parametrize(
    ("config", "cause"), [({"plugins": {"mine": "mine.py"}}, "module:function"), ({"services": ["verify"]}, "verifier")]
)
def test_a_wrong_name_is_reported_at_the_start(config, cause):
    with pytest.raises(assay.AssayError, match=cause):
        assay.Client(config=config)

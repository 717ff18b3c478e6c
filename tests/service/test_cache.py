from assay._settings import Settings
from assay_engine.scoring import Engine
from assay_engine.scoring.cache import CachingDispatcher
from assay_engine.work import Outcome
from helpers import math_task

RIGHT = Outcome("graded", "Right.", "accepted", 1.0, True)


class Scripted:
    """Gives every response one outcome, and counts them."""

    def __init__(self, outcome):
        self.outcome, self.asked, self.current = outcome, 0, "1"
        engine = Engine(Settings(), CachingDispatcher(self, 1))
        self.score = lambda *answers: engine.submit(list(map(math_task, answers))).result()

    def submit(self, lane, items):
        self.asked += len(items)
        for item in items:
            item.settle(self.outcome)

    def generation(self, service):
        return self.current


def test_errors_and_limits_are_never_kept():
    for outcome in (Outcome("error", "Down."), Outcome("graded", "Slow.", "time_limit", 0.0, False)):
        workers = Scripted(outcome)
        workers.score(1), workers.score(1)
        assert workers.asked == 2


def test_new_or_mixed_workers_are_asked_again():
    workers, asked = Scripted(RIGHT), []
    for workers.current in ("1", "1", None, None, "2", "2"):
        workers.score(1)
        asked.append(workers.asked)
    assert asked == [1, 1, 2, 3, 4, 4]


def test_the_least_recently_used_makes_room():
    workers = Scripted(Outcome("graded", "x" * 400_000, "accepted", 1.0, True))
    for answer in (1, 2, 1, 3, 1):
        workers.score(answer)
    assert workers.asked == 3
    workers.score(2)
    assert workers.asked == 4


def test_responses_that_differ_only_in_thinking_share_a_grade_unless_thinking_counts(gateway):
    def rewards(grader, **fields):
        responses = ["<think>7</think><answer>31337</answer>", "x<think>8</think><answer>31337</answer>"]
        return [each["reward"] for each in gateway.score({"grader": grader, "responses": responses, **fields})]

    before = gateway.metric("assay_cache_misses_total")
    assert rewards("math", reference="31337") == [1, 1]
    assert gateway.metric("assay_cache_misses_total") == before + 1
    assert rewards("format") == [1, 0]
    assert rewards("format", reference={"pattern": "x<think>8.*"}, options={"thinking": "none"}) == [0, 1]

from contextlib import closing

from assay._settings import Settings
from assay_engine.scoring import Engine
from assay_engine.scoring.engine import TASKS_PER_ROUND
from assay_engine.work import Outcome


class Instant:
    """Settles each item as it is submitted, so that every round is finished before the next is read."""

    def __init__(self):
        self.rounds = []

    def submit(self, pool, items):
        self.rounds.append(len(items))
        for item in items:
            item.settle(Outcome("graded", "Done.", "scored", float(item.response)))

    def close(self):
        pass


def test_a_large_call_is_graded_while_it_is_read_and_ends_only_when_whole():
    count = 2 * TASKS_PER_ROUND + 1
    tasks = [{"grader": "math_with_judge" if at % 2 else "math", "response": str(at)} for at in range(count)]
    with closing(Engine(Settings(), dispatcher := Instant())) as engine:
        results = engine.submit([*tasks, {"grader": "unknown", "response": ""}], first=5).result(0)
    assert dispatcher.rounds == [TASKS_PER_ROUND, TASKS_PER_ROUND, 1]
    assert [result.reward for result in results] == [*range(count), None]
    assert [result.task for result in results] == list(range(5, count + 6))

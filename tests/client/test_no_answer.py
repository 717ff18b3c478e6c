"""The warning that nearly all of a run is `no_answer`."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from assay import Result
from assay._no_answer import ENOUGH_AT_END, ENOUGH_MID_RUN, NoAnswerWatch


def results(count, verdict="no_answer", feedback="The response states no final answer.", **details):
    status = "graded" if verdict else "error"
    reward = 0.0 if verdict else None
    return [
        Result(
            id=0,
            task=0,
            index=0,
            status=status,
            reward=reward,
            correct=False,
            verdict=verdict,
            feedback=feedback,
            details=details,
        )
    ] * count


def test_it_is_said_once_when_enough_are_graded():
    watch = NoAnswerWatch()
    assert watch.note(results(ENOUGH_MID_RUN - 1)) is None
    assert watch.note(results(1, "accepted")).startswith("63 of 64 graded responses are `no_answer`.")
    assert watch.note(results(ENOUGH_MID_RUN)) is None
    assert watch.final_note() is None


@pytest.mark.parametrize(("unanswered", "is_said"), [(89, False), (90, True)])
def test_nearly_all_is_nine_in_ten_of_those_graded(unanswered, is_said):
    run = results(unanswered) + results(100 - unanswered, "wrong_answer") + results(500, verdict=None)
    assert (NoAnswerWatch().note(run) is not None) == is_said


def test_a_short_run_is_judged_at_its_end():
    watch = NoAnswerWatch()
    watch.add(results(ENOUGH_AT_END - 1))
    assert watch.final_note() is None
    assert watch.note(results(1)) is None
    assert watch.final_note().startswith("5 of 5 ")


@pytest.mark.parametrize(
    ("most", "remedy"),
    [
        (results(60, unfinished="thinking_cut_off"), "raise the limit on new tokens"),
        (results(60, unfinished="thinking_missing"), "the option `thinking` requires it"),
        (results(60, feedback="The response picks no option."), '"The response picks no option." Check'),
        (results(60, feedback="The thinking was never closed.", unfinished=["a plug-in's"]), "`answer_format`"),
    ],
)
def test_the_commonest_cause_is_named(most, remedy):
    others = results(10) + results(10, unfinished="thinking_cut_off") + results(10, unfinished="thinking_missing")
    assert remedy in NoAnswerWatch().note(others + most)


def test_one_of_many_threads_gets_the_warning():
    watch = NoAnswerWatch()
    with ThreadPoolExecutor(8) as pool:
        notes = list(pool.map(watch.note, [results(8)] * 200))
    assert sum(note is not None for note in notes) == 1

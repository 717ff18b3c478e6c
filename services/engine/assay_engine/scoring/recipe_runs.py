"""Takes a batch's responses through their recipes, dispatching each part when it is needed."""

import math
import threading
from collections.abc import Callable
from functools import partial

from assay import _json
from assay._errors import InvalidTaskError
from assay_engine.lanes import Item, Outcome, Problem
from assay_engine.recipes.parts import Ask
from assay_engine.recipes.scores import Done, Sample, Score, invalid
from assay_engine.scoring.validation import RecipeTask, needed_texts, problem_for
from assay_engine.work.backlog import Receiver
from assay_engine.work.dispatcher import Dispatcher, dispatch


class RecipeRuns:
    """The receiver of every part's outcome. Parts go on under its lock, and what they ask for is sent outside it."""

    def __init__(self, batch: Receiver, dispatcher: Dispatcher) -> None:
        self._batch, self._dispatcher = batch, dispatcher
        self._asked: list[Item] = []
        self._lock = threading.Lock()

    @property
    def wanted(self) -> bool:
        return self._batch.wanted

    def begin(self, task: RecipeTask, samples: dict[Sample, object]) -> list[Item]:
        """The first work for each sample. The batch receives its outcome with the ticket beside it."""
        order = _Order(task, self._ask)
        for sample, ticket in samples.items():
            task.recipe.root.start(order, sample, partial(self._finish, ticket, task.recipe.version))
        return self._take()

    def receive(self, ticket: Callable[[Outcome], None], outcome: Outcome) -> None:
        with self._lock:
            ticket(outcome)
            asked = self._take()
        dispatch(self._dispatcher, asked)

    def _ask(self, problem: Problem, text: str, hear: Callable[[Outcome], None]) -> None:
        self._asked.append(Item(problem, text, self, hear))

    def _take(self) -> list[Item]:
        asked, self._asked = self._asked, []
        return asked

    def _finish(self, ticket: object, version: str, score: Score) -> None:
        if not all(map(math.isfinite, (score.reward, *score.components.values()))):
            score = Score(Outcome("error", "The recipe's reward is not a finite number."))
        self._batch.receive(ticket, score.outcome(version))


class _Order:
    def __init__(self, task: RecipeTask, send: Callable[[Problem, str, Callable[[Outcome], None]], None]) -> None:
        self.reference, self._options = _json.loads(task.content)
        self.metadata = task.metadata
        self._task, self._send = task, send
        self._problems: dict[Ask, Problem] = {}
        self._scores: dict[tuple[Ask, str], Score | list[Done]] = {}
        """Each part grades a text once, however many responses or baselines hold it."""

    def ask(self, part: Ask, text: str, done: Done) -> None:
        match self._scores.get((part, text)):
            case Score() as score:
                done(score)
            case list() as waiting:
                waiting.append(done)
            case None:
                try:
                    problem = self._problem(part)
                except InvalidTaskError as error:
                    done(invalid(error))
                    return
                self._scores[part, text] = waiting = [done]
                (needed,) = needed_texts(part.entry, problem.content, [text])
                self._send(problem, needed, partial(self._hear, part, text, waiting))

    def _problem(self, part: Ask) -> Problem:
        if part not in self._problems:
            task = self._task
            content = task.recipe.content(part, self.reference, self._options)
            group = needed_texts(part.entry, content, task.responses) if part.entry.group else []
            self._problems[part] = problem_for(part.entry, content, task.prompt, task.messages, group)
        return self._problems[part]

    def _hear(self, part: Ask, text: str, waiting: list[Done], outcome: Outcome) -> None:
        if outcome.reward is None:
            score = Score(Outcome(outcome.status, f"The part {part.name!r} has no grade. {outcome.feedback}"))
        else:
            score = Score(outcome, outcome.reward, {part.name: outcome.reward}, {part.name: outcome})
        self._scores[part, text] = score
        for done in waiting:
            done(score)

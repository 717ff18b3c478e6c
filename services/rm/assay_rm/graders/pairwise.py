import hashlib
from collections import Counter
from functools import cached_property
from typing import Annotated, Any, Literal, NamedTuple

from msgspec import Meta

from assay.grading import Grade, InvalidTaskError
from assay_rm.grader import SHORTEST_RESPONSE, together
from assay_rm.judging.judge import Criteria, Judge, JudgeOptions, Votes
from assay_rm.judging.verdicts import one_of
from assay_rm.models import FilteredError, TooLongError

MAX_GROUP = 1024
MAX_GROUP_FOR_ALL_PAIRS = 32
_BETTER = one_of("A", "B", "tie")


class PairwiseOptions(JudgeOptions, frozen=True, kw_only=True):
    pairs: Annotated[
        Literal["all", "anchor"],
        Meta(description="Compare each response with `all` the others, or with one `anchor` drawn from the group."),
    ] = "all"
    criteria: Criteria = ""


class _Duel(NamedTuple):
    """One response's wins against another, from 0 to 1, in each order."""

    shown_first: float
    shown_second: float
    reason: str = ""
    votes: tuple[Votes[str], ...] = ()


class PairwiseGrader(Judge[Any, PairwiseOptions]):
    """Asks a model to compare a group's responses in both orders; each earns its share of wins."""

    version = "1"

    def prepare(self) -> None:
        group = self.told.group
        if not 2 <= len(group) <= MAX_GROUP:
            raise InvalidTaskError(f"pairwise compares a task's `responses`, so it needs 2 to {MAX_GROUP} of them.")
        if self.options.pairs == "all" and len(group) > MAX_GROUP_FOR_ALL_PAIRS:
            raise InvalidTaskError(
                f'All pairs are compared in groups of up to {MAX_GROUP_FOR_ALL_PAIRS}. Set `pairs` to "anchor".'
            )
        self.answers = [text if isinstance(text := self.answer_in(each), str) else None for each in group]
        self.use_template("pairwise")

    async def assess(self, response: str) -> Grade:
        if self.options.pairs == "anchor":
            rivals: Counter[str | None] = Counter([self._anchor])
        else:
            rivals = Counter(self.answers) - Counter([response])
        duels = await together(self._duel(response, rival) for rival in rivals)
        wins = sum(
            count * (duel.shown_first + duel.shown_second) / 2
            for duel, count in zip(duels, rivals.values(), strict=True)
        )
        reward = wins / rivals.total()
        comparisons = [
            {"against": at, "shown_first": duel.shown_first, "shown_second": duel.shown_second, "reason": duel.reason}
            for rival, duel in zip(rivals, duels, strict=True)
            for at, answer in enumerate(self.answers)
            if answer == rival != response
        ]
        against = "the group's anchor" if self.options.pairs == "anchor" else "the rest of its group"
        details = {"comparisons": comparisons} | self.cost(*(votes for duel in duels for votes in duel.votes))
        return Grade(
            "scored", reward, None, f"The response won {reward:.0%} of its comparisons with {against}.", details
        )

    async def try_shortest(self) -> None:
        await self._compare(SHORTEST_RESPONSE, SHORTEST_RESPONSE)

    @cached_property
    def _anchor(self) -> str:
        """As good as random, yet the same on every worker and in any order."""

        def lot(text: str) -> bytes:
            return hashlib.sha256(f"{self.prompt}\0{text}".encode(errors="surrogatepass")).digest()

        return min(filter(None, self.answers), key=lot)

    async def _duel(self, response: str, rival: str | None) -> _Duel:
        if rival is None:
            return _Duel(1.0, 1.0, "The other response holds no answer.")
        if rival == response:
            return _Duel(0.5, 0.5)
        try:
            first, second = await together([self._compare(response, rival), self._compare(rival, response)])
        except TooLongError:
            await self.check_task_fits()
            wins = 0.5 if len(response) == len(rival) else float(len(response) < len(rival))
            return _Duel(wins, wins, "Together the two are too long for the model, so the longer loses.")
        except FilteredError:
            await self._compare(response, SHORTEST_RESPONSE)  # raises again, unless the rival is the cause
            return _Duel(1.0, 1.0, "The model's content filter stops the other response.")
        wins_first, wins_second = first.share("A") + first.share("tie") / 2, second.share("B") + second.share("tie") / 2
        return _Duel(wins_first, wins_second, first.judgements[0].reason, (first, second))

    async def _compare(self, first: str, second: str) -> Votes[str]:
        quoted = {"response A": first, "response B": second}
        return await self.vote(_BETTER, quoted, reference=self.reference_text, criteria=self.options.criteria)

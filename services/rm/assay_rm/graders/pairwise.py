import hashlib
from collections import Counter
from functools import cached_property
from typing import Annotated, Any, Literal, NamedTuple

from msgspec import Meta

from assay.grading import Grade, InvalidTaskError, RejectedError, Response
from assay_rm.exchange import SHORTEST_REPLY, Reply
from assay_rm.grader import ModelGrader
from assay_rm.judging.options import Criteria, JudgeOptions
from assay_rm.judging.panel import Votes
from assay_rm.judging.verdicts import one_of
from assay_rm.models import FilteredError, TooLongError
from assay_rm.together import together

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


class PairwiseGrader(ModelGrader[Any, PairwiseOptions]):
    """Asks a model to compare a group's responses in both orders; each earns its share of wins."""

    version = "2"
    audit_type = "assay_rm.audit:RelativeAudit"
    needs_group = True

    def prepare(self) -> None:
        group = self.context.group
        if not 2 <= len(group) <= MAX_GROUP:
            raise InvalidTaskError(f"pairwise compares a task's `responses`, so it needs 2 to {MAX_GROUP} of them.")
        if self.options.pairs == "all" and len(group) > MAX_GROUP_FOR_ALL_PAIRS:
            raise InvalidTaskError(
                f'All pairs are compared in groups of up to {MAX_GROUP_FOR_ALL_PAIRS}. Set `pairs` to "anchor".'
            )
        self.open_exchange()
        self._panel = self.options.panel(self.exchange, "pairwise")
        self._replies = list(map(self._reply_or_none, group))

    async def assess(self, reply: Reply) -> Grade:
        if self.options.pairs == "anchor":
            rivals: Counter[Reply | None] = Counter([self._anchor])
        else:
            rivals = Counter(self._replies) - Counter([reply])
        duels = dict(zip(rivals, await together(self._duel(reply, rival) for rival in rivals), strict=True))
        wins = sum(rivals[rival] * (duel.shown_first + duel.shown_second) / 2 for rival, duel in duels.items())
        reward = wins / rivals.total()
        comparisons = [
            {"against": at, "shown_first": duel.shown_first, "shown_second": duel.shown_second, "reason": duel.reason}
            for rival, duel in duels.items()
            for at, member in enumerate(self._replies)
            if member == rival != reply
        ]
        against = "the group's anchor" if self.options.pairs == "anchor" else "the rest of its group"
        feedback = f"The response won {reward:.0%} of its comparisons with {against}."
        spent = [tokens for duel in duels.values() for votes in duel.votes for tokens in votes.spent]
        return Grade.scored(reward, feedback, comparisons=comparisons, **self.cost(spent))

    async def try_shortest(self) -> None:
        await self._compare(SHORTEST_REPLY, SHORTEST_REPLY)

    def _reply_or_none(self, response: Response) -> Reply | None:
        try:
            return self.exchange.reply_in(response)
        except RejectedError:
            return None

    @cached_property
    def _anchor(self) -> Reply:
        """As good as random, yet the same on every worker and in any order."""

        def lot(reply: Reply) -> bytes:
            return hashlib.sha256(f"{self.prompt}\0{reply.all_text}".encode(errors="surrogatepass")).digest()

        return min(filter(None, self._replies), key=lot)

    async def _duel(self, reply: Reply, rival: Reply | None) -> _Duel:
        if rival is None:
            return _Duel(1.0, 1.0, "The other response holds no answer.")
        if rival == reply:
            return _Duel(0.5, 0.5)
        try:
            first, second = await together([self._compare(reply, rival), self._compare(rival, reply)])
        except TooLongError:
            await self.exchange.check_task_fits(self.try_shortest)
            own_length = len(reply.all_text)
            rival_length = len(rival.all_text)
            wins = 0.5 if own_length == rival_length else float(own_length < rival_length)
            return _Duel(wins, wins, "Together the two are too long for the model, so the longer loses.")
        except FilteredError:
            await self._compare(reply, SHORTEST_REPLY)  # raises again, unless the rival is the cause
            return _Duel(1.0, 1.0, "The model refuses the other response.")
        wins_first = first.share("A") + first.share("tie") / 2
        wins_second = second.share("B") + second.share("tie") / 2
        return _Duel(wins_first, wins_second, first.judgements[0].reason, (first, second))

    async def _compare(self, first: Reply, second: Reply) -> Votes[str]:
        quoted = {"response A": first, "response B": second}
        return await self._panel.vote(_BETTER, quoted, reference=self.reference_text, criteria=self.options.criteria)

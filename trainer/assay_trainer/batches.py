"""Makes each step's batch: draw, sample, grade, refill, and compute advantages. It knows nothing of torch."""

import logging
from collections import defaultdict, deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import msgspec
from msgspec import Struct

from assay._contract import Result
from assay._errors import AssayError
from assay_trainer.config import RunConfig
from assay_trainer.curriculum import Curriculum
from assay_trainer.problems import Problem
from assay_trainer.refill import Yield
from assay_trainer.rollouts import Group, Policy, roll_out
from assay_trainer.samplers import History

UNGRADED_WINDOW = 5
"""Batches over which `max_ungraded` is measured: by default one lost batch is survived, and two are not."""
STATE_VERSION = 1

_log = logging.getLogger("assay")


class _State(Struct):
    version: int
    domains: dict[str, History]
    lowest_yield: float


@dataclass
class Batch:
    groups: list[Group]
    """Exactly as many as the trainer takes. Where too few were kept, the rest are filler that is not `trained`."""
    generated: list[Group]
    metrics: dict[str, float]


class Batches:
    def __init__(
        self,
        config: RunConfig,
        domains: Mapping[str, Sequence[Problem]],
        score: Callable[[list[Any]], list[Result]],
        seed: int,
    ) -> None:
        self._config, self._score = config, score
        self._curriculum = Curriculum(domains, seed)
        self._yield = Yield()
        self._ungraded: deque[float] = deque(maxlen=UNGRADED_WINDOW)
        self.stop_reason: str | None = None

    def next(self, policy: Policy, step: int, size: int, group_size: int) -> Batch:
        shares = self._config.sampler.shares(self._curriculum.histories, step)
        dynamic, rule = self._config.dynamic_sampling, self._config.advantage
        generated: list[Group] = []
        kept: list[Group] = []
        waits_s = []
        for _ in range(dynamic.max_rounds if dynamic else 1):
            adaptive = dynamic and dynamic.adaptive
            count = (
                self._yield.prompts_for(size - len(kept), dynamic.max_oversampling) if dynamic and adaptive else size
            )
            groups, wait_s = roll_out(policy, self._score, self._curriculum.draw(count, shares), group_size)
            useful = [group for group in groups if not dynamic or dynamic.keeps(group.outcomes(), rule)]
            self._yield.note_round(len(useful), _with_grades(groups))
            generated, kept = generated + groups, kept + useful
            waits_s.append(wait_s)
            if len(kept) >= size or _is_outage(groups):
                break
        self._yield.note_step(len(kept), _with_grades(generated))
        if not kept:
            policy.once(lambda: _log.warning("Dynamic sampling kept none of step %d's groups.", step + 1))

        for group in generated:
            group.advantages = rule.advantages(group.outcomes())
        for group in kept[:size]:
            group.trained = True
        self._learn(generated)
        self._watch(generated)
        metrics = _metrics(generated) | {f"domains/{name}/share": share for name, share in shares.items()}
        metrics |= {"reward_wait_s": sum(waits_s), "groups/generated": len(generated), "groups/rounds": len(waits_s)}
        filler = [group for group in generated if not group.trained]
        return Batch((kept[:size] + filler)[:size], generated, metrics)

    def state(self) -> bytes:
        return msgspec.json.encode(_State(STATE_VERSION, self._curriculum.histories, self._yield.lowest_step))

    def restore(self, stored: bytes) -> None:
        """A domain that is new starts afresh, and one that is gone is forgotten."""
        try:
            state = msgspec.json.decode(stored, type=_State)
        except msgspec.DecodeError as error:
            raise AssayError(f"The checkpoint's curriculum cannot be read: {error}.") from None
        if state.version != STATE_VERSION:
            raise AssayError(f"The checkpoint's curriculum has format {state.version}, which needs a later Assay.")
        histories = self._curriculum.histories
        for name in histories.keys() & state.domains.keys():
            histories[name] = msgspec.structs.replace(state.domains[name], size=histories[name].size)
        self._yield = Yield(state.lowest_yield)

    def _learn(self, generated: list[Group]) -> None:
        """From every group, kept or not: those that were left out say the most about a domain's difficulty."""
        for name, history in self._curriculum.histories.items():
            pairs = [
                (outcome.reward, advantage)
                for group in generated
                if group.problem.domain == name
                for outcome, advantage in zip(group.outcomes(), group.advantages, strict=True)
                if outcome is not None
            ]
            if pairs:
                self._config.sampler.learn(history, [pair[0] for pair in pairs], [pair[1] for pair in pairs])

    def _watch(self, generated: list[Group]) -> None:
        self._ungraded.append(fmean(outcome is None for group in generated for outcome in group.outcomes()))
        reasons = [result.feedback for group in generated for result in group.results if result.status != "graded"]
        if reasons and sum(self._ungraded) / UNGRADED_WINDOW > self._config.max_ungraded:
            self.stop_reason = (
                f"{fmean(self._ungraded):.0%} of the responses in the last {len(self._ungraded)} batches had no grade, "
                f"and max_ungraded is {self._config.max_ungraded:g}. The last reason: {reasons[-1]}"
            )


def _with_grades(groups: list[Group]) -> int:
    """An outage says nothing about how many groups have signal, and the estimate never recovers."""
    return sum(not any(result.status == "error" for result in group.results) for group in groups)


def _is_outage(groups: list[Group]) -> bool:
    return all(result.status == "error" for group in groups for result in group.results)


def _metrics(generated: list[Group]) -> dict[str, float]:
    values: defaultdict[str, list[float]] = defaultdict(list)
    for group in generated:
        for result in group.results:
            values["ungraded/error"].append(result.status == "error")
            values["ungraded/invalid_task"].append(result.status == "invalid_task")
            for name, value in result.components.items():
                values[f"components/{name}"].append(value)
        for outcome in group.graded():
            for prefix in ("sampled", f"domains/{group.problem.domain}"):
                values[f"{prefix}/reward"].append(outcome.reward)
                if outcome.correct is not None:
                    values[f"{prefix}/correct"].append(outcome.correct)
    trained = sum(group.trained for group in generated)
    return {name: fmean(each) for name, each in values.items()} | {"groups/trained": trained}

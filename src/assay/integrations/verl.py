"""A reward function for verl: `reward.custom_reward_function.path=pkg://assay.integrations.verl`."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from assay._errors import AssayError, InvalidTaskError
from assay._transport import Unreadable
from assay._verl_rows import grader_for, task_fields
from assay.integrations._images import has_media
from assay.integrations._link import Link, shared_link
from assay.integrations._needs import Needs
from assay.integrations._no_grade import INVALID_TASK_REWARD, accuracy, checked_fallback, outage
from assay.integrations._tasks import json_fields, plain, routing_fields, sendable
from assay.integrations._verl_rollout import Rollout

__all__ = ["RewardManager", "compute_score"]

_PROMPT_KEYS = ("question", "prompt", "raw_prompt")
_NAME_IT = " If that is a data_source, name its grader in reward_kwargs.grader."


@dataclass(frozen=True)
class _Sample:
    data_source: str
    text: str
    """The response without its special tokens. It is not used if there is a rollout."""
    ground_truth: Any
    extra_info: Mapping[str, Any]
    rollout: Rollout | None


async def compute_score(
    data_source: str,
    solution_str: str,
    ground_truth: Any,
    extra_info: Mapping[str, Any] | None = None,
    *,
    grader: str | Mapping[str, str] | None = None,
    options: Mapping[str, Any] | None = None,
    url: str | None = None,
    fallback: float | None = None,
    reward_router_address: Any = None,
    reward_model_tokenizer: Any = None,
) -> dict[str, float]:
    """Always `score`, `acc`, `invalid_task` and `fallback`. Raises when Assay fails, unless `fallback` is set.

    `grader`, `options`, `url` and `fallback` come from verl's `reward_kwargs`. `grader` is one name for every row,
    or a name for each data_source. verl adds the last two arguments when it hosts a reward model; they are unused.
    """
    sample = _Sample(data_source, solution_str, ground_truth, extra_info or {}, Rollout.of_caller(solution_str))
    return await _score(sample, grader=grader, options=options, url=url, fallback=fallback)


class RewardManager:
    """A reward manager for verl's `source: importlib`. It gives Assay each sample's prompt, tokens and images.

    Its settings are those of `compute_score`, in `reward.custom_reward_function.reward_kwargs`.
    """

    def __init__(self, config: Any, tokenizer: Any, compute_score: Any = None, **_: Any) -> None:
        self.config = config
        self.tokenizer = tokenizer
        function = config.reward.get("custom_reward_function") or {}
        self._settings = plain(function.get("reward_kwargs") or {})

    async def run_single(self, data: Any) -> dict[str, Any]:
        """Score the last sequence of one rollout."""
        rollout = Rollout(data[len(data) - 1], self.tokenizer, self.config)
        columns = rollout.columns
        extra_info = {
            **(columns.get("extra_info") or {}),
            **(columns.get("tool_extra_fields") or {}),
            "num_turns": columns.get("__num_turns__"),
            "rollout_reward_scores": columns.get("reward_scores", {}),
        }
        sample = _Sample(str(columns["data_source"]), "", columns["reward_model"]["ground_truth"], extra_info, rollout)
        scores = await _score(sample, **self._settings)
        return {"reward_score": scores["score"], "reward_extra_info": scores}

    @classmethod
    def assemble_rm_scores(cls, data: Any, scores: list[float]) -> Any:
        """Put each reward on its response's last token, as verl's own managers do."""
        base = import_module("verl.experimental.reward_loop.reward_manager.base")
        return base.RewardManagerBase.assemble_rm_scores(data, scores)


async def _score(
    sample: _Sample,
    *,
    grader: str | Mapping[str, str] | None = None,
    options: Mapping[str, Any] | None = None,
    url: str | None = None,
    fallback: float | None = None,
) -> dict[str, float]:
    fallback = checked_fallback(fallback)
    name = _grader_name(sample.data_source, grader)
    link = shared_link(url)
    needs = (await link.needs_async([name], _NAME_IT))[name]
    if needs.group:
        raise AssayError(f"{name!r} compares whole groups, and verl asks for one reward at a time.")
    if sample.rollout or needs.images:  # decoding tokens and encoding images would hold up the event loop
        task = await asyncio.to_thread(_task, sample, name, needs, options, link)
    else:
        task = _task(sample, name, needs, options, link)

    (result,) = await link.score_with_retries([task])
    link.watch.note([result], fallback)
    if result.reward is not None:
        return _scores(result.reward, acc=accuracy(result, result.reward))
    if result.status == "invalid_task":
        return _scores(INVALID_TASK_REWARD, invalid_task=1.0)
    if fallback is not None:
        return _scores(fallback, fallback=1.0)
    raise outage(result)


def _scores(score: float, *, acc: float = 0.0, invalid_task: float = 0.0, fallback: float = 0.0) -> dict[str, float]:
    """Always the same keys: verl takes them from a batch's first sample."""
    return {"score": float(score), "acc": acc, "invalid_task": invalid_task, "fallback": fallback}


def _task(sample: _Sample, grader: str, needs: Needs, options: Any, link: Link) -> Any:
    metadata = routing_fields(sample.extra_info) | {"data_source": sample.data_source}
    if needs.metadata:
        metadata["extra_info"] = json_fields(sample.extra_info)
    try:
        row = task_fields(
            sample.data_source, None if needs.as_given else sample.ground_truth, sample.extra_info, grader=grader
        )
    except InvalidTaskError as error:
        return Unreadable(str(error), {"grader": grader, "metadata": metadata})
    own_options = row.get("options", {})
    options = (plain(options) or {}) | own_options if isinstance(own_options, dict) else own_options

    if sample.rollout:
        templated = sample.rollout.templated_prompt()
        prompt = sample.rollout.messages() or _copied_prompt(sample.extra_info) or templated
        response = sample.rollout.response(with_marks=not needs.text_as_given)
        opened = link.thinking.left_open(templated, options)
    else:
        prompt = _copied_prompt(sample.extra_info)
        response = {"text": sample.text}
        opened = link.thinking.inferred(sample.data_source, [sample.text], options)
    if opened:
        response["text"] = opened.restored(response["text"], needs)

    task = {
        "grader": grader,
        "prompt": prompt,
        "responses": [response],
        "reference": sample.ground_truth if needs.as_given else row["reference"],
        "options": options,
        "metadata": metadata,
    }
    return sendable(task, needs)


def _grader_name(data_source: str, chosen: str | Mapping[str, str] | None) -> str:
    name = chosen.get(data_source) if isinstance(chosen, Mapping) else chosen
    if name:
        return str(name)
    try:
        return grader_for(data_source)
    except InvalidTaskError:
        return str(data_source)  # a plug-in or a recipe, or else the server's list will show the mistake


def _copied_prompt(extra_info: Mapping[str, Any]) -> Any:
    """The prompt that a dataset or an agent loop copied into `extra_info`. Of several, one with images is best."""
    prompts = [plain(extra_info.get(key)) for key in _PROMPT_KEYS]
    prompts = [prompt for prompt in prompts if prompt and (isinstance(prompt, str) or _is_chat(prompt))]
    return next(filter(has_media, prompts), prompts[0]) if prompts else None


def _is_chat(prompt: Any) -> bool:
    return isinstance(prompt, list) and all(isinstance(message, dict) and "role" in message for message in prompt)

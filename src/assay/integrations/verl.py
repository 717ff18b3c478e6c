"""A reward function for verl: `reward.custom_reward_function.path=pkg://assay.integrations.verl`."""

from collections.abc import Mapping
from typing import Any

from assay._errors import AssayError, InvalidTaskError
from assay._transport import Unreadable
from assay._verl_rows import grader_for, task_fields
from assay.integrations._link import shared_link
from assay.integrations._no_grade import INVALID_TASK_REWARD, accuracy, checked_fallback, outage
from assay.integrations._tasks import plain, routing_fields

__all__ = ["compute_score"]

_PROMPT_KEYS = ("question", "prompt", "raw_prompt")
_NAME_IT = " If that is a data_source, name its grader in reward_kwargs.grader."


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
    fallback = checked_fallback(fallback)
    name = _grader_name(data_source, grader)
    task: Any = {"grader": name, "prompt": _prompt(extra_info), "response": solution_str}
    task["metadata"] = routing_fields(extra_info) | {"data_source": data_source}
    try:
        task |= task_fields(data_source, ground_truth, extra_info, grader=name)
        if options and isinstance(task.setdefault("options", {}), dict):
            task["options"] = plain(options) | task["options"]
    except InvalidTaskError as error:
        task = Unreadable(str(error), task)

    link = shared_link(url)
    (result,) = await link.score_with_retries([task])
    if link.group_graders([name], _NAME_IT):
        raise AssayError(f"{name!r} compares whole groups, and verl asks for one reward at a time.")
    link.watch.note([result], fallback)
    invalid, failed = result.status == "invalid_task", result.status == "error"
    reward = INVALID_TASK_REWARD if invalid else fallback if failed else result.reward
    if reward is None:
        raise outage(result)
    return {
        "score": float(reward),
        "acc": 0.0 if invalid or failed else accuracy(result, reward),
        "invalid_task": float(invalid),
        "fallback": float(failed),
    }


def _grader_name(data_source: str, chosen: str | Mapping[str, str] | None) -> str:
    if name := chosen.get(data_source) if isinstance(chosen, Mapping) else chosen:
        return str(name)
    try:
        return grader_for(data_source)
    except InvalidTaskError:
        return str(data_source)  # a plug-in or a recipe, or else the server's list will show the mistake


def _prompt(extra_info: Mapping[str, Any] | None) -> Any:
    """verl does not pass the prompt, but many datasets copy it here."""
    for key in _PROMPT_KEYS:
        prompt = plain((extra_info or {}).get(key))
        chat = isinstance(prompt, list) and all(isinstance(each, dict) and "role" in each for each in prompt)
        if prompt and (chat or isinstance(prompt, str)):
            return prompt
    return None

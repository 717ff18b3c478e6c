"""A reward hook for slime: `--custom-rm-path assay.integrations.slime.reward --rm-type GRADER`."""

from collections.abc import Mapping
from itertools import groupby
from statistics import fmean
from typing import Any

from assay._contract import Result
from assay._errors import AssayError
from assay.integrations._link import shared_link
from assay.integrations._no_grade import INVALID_TASK_REWARD, checked_fallback, outage
from assay.integrations._tasks import build_task, plain

__all__ = ["reward"]


async def reward(args: Any, sample: Any, **_: Any) -> float | list[float]:
    """A reward for a sample, or one for each of a list. Notes each result's status in the sample's metadata.

    Reads `rm_type`, `rm_url`, `group_rm` and, from `--custom-config-path`, `assay_options` and `assay_fallback`.
    """
    samples = sample if isinstance(sample, list) else [sample]
    fallback = checked_fallback(getattr(args, "assay_fallback", None))
    options = plain(getattr(args, "assay_options", None))
    # Without --group-rm, a list is the parts of one rollout, which are not each other's rivals.
    grouped = isinstance(sample, list) and bool(getattr(args, "group_rm", False))
    runs = [list(run) for _, run in groupby(samples, lambda each: _problem(args, each))]
    tasks = [build_task(*_problem(args, run[0]), list(map(_response, run)), options, _metadata(run[0])) for run in runs]

    link = shared_link(getattr(args, "rm_url", None))
    results = await link.score_with_retries(tasks)
    for name in link.group_graders([_problem(args, run[0])[0] for run in runs]):
        if not grouped or len(runs) > 1:
            raise AssayError(f"{name!r} compares whole groups of responses to one prompt: pass --group-rm.")
    link.watch.note(results, fallback)
    for each, result in zip(samples, results, strict=True):
        fell_back = result.status == "error" and fallback is not None
        each.metadata = {**_metadata(each), "assay_status": "fallback" if fell_back else result.status}
    rewards = _rewards(samples, results, fallback, can_mask=grouped)
    return rewards if isinstance(sample, list) else rewards[0]


def _rewards(samples: list[Any], results: list[Result], fallback: float | None, *, can_mask: bool) -> list[float]:
    invalid = {result.task for result in results if result.status == "invalid_task"}
    known = [
        INVALID_TASK_REWARD if result.task in invalid else fallback if result.reward is None else result.reward
        for result in results
    ]
    # A removed sample still counts in slime's baseline. At the mean of the others it leaves that unchanged.
    neutral = fmean([each for each in known if each is not None] or [INVALID_TASK_REWARD])
    for sample, result, given in zip(samples, results, known, strict=True):
        if given is None and not can_mask:
            raise outage(result)
        if given is None or result.task in invalid:
            sample.remove_sample = True
    return [neutral if each is None else each for each in known]


def _problem(args: Any, sample: Any) -> tuple[str, Any, Any]:
    grader = _metadata(sample).get("rm_type") or getattr(args, "rm_type", None)
    if not grader:
        raise AssayError("Name the grader with --rm-type, or as `rm_type` in each sample's metadata.")
    return str(grader).strip(), sample.prompt, plain(sample.label) if hasattr(sample.label, "tolist") else sample.label


def _response(sample: Any) -> dict[str, Any]:
    status = getattr(sample, "status", None)
    return {
        "text": sample.response,
        "tokens": getattr(sample, "response_length", None),
        "truncated": getattr(status, "value", status) == "truncated",
    }


def _metadata(sample: Any) -> Mapping[str, Any]:
    metadata = getattr(sample, "metadata", None)
    return metadata if isinstance(metadata, Mapping) else {}

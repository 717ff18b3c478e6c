"""TRL, verl and OpenRLHF call us with their own code. Only their language models are stood in for."""

import asyncio
import runpy
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from assay import AssayError, Client
from assay.integrations.trl import reward_function
from helpers import ROOT
from servers import Gateway
from trainer.tiny import save_model

pytestmark = pytest.mark.heavy


@pytest.fixture(scope="module")
def peers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("peers")
    install = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-compile", "--target", folder]
    subprocess.run([*install, "verl==0.9.1", "openrlhf==0.11.2"], check=True, timeout=600)
    sys.path.append(str(folder))
    yield
    sys.path.remove(str(folder))


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return str(save_model(tmp_path_factory.mktemp("model")))


class Characters:
    """A tokenizer with a token for each character."""

    def __call__(self, text, **_):
        return {"input_ids": np.array([list(map(ord, text))])}

    def decode(self, ids, **_):
        return "".join(map(chr, ids))


def train_with_trl(model, folder, function, rows, **settings):
    from datasets import Dataset
    from trl import GRPOConfig, GRPOTrainer

    sizes = {"num_generations": 4, "per_device_train_batch_size": 8, "max_completion_length": 1, "max_steps": 2}
    config = GRPOConfig(folder, use_cpu=True, bf16=False, logging_steps=1, save_strategy="no", **sizes | settings)
    trainer = GRPOTrainer(model, function, config, Dataset.from_list(rows))
    trainer.train()
    return trainer


@pytest.mark.parametrize("prompt", ["1", [{"role": "user", "content": "1"}]], ids=["plain", "chat"])
def test_trl(model, tmp_path, url, monkeypatch, prompt):
    tasks, submit = [], Client._submit
    monkeypatch.setattr(Client, "_submit", lambda self, some: tasks.extend(some) or submit(self, some))
    rows = [{"prompt": prompt, "reference": "1"}, {"prompt": prompt, "reference": ""}]
    trainer = train_with_trl(model, tmp_path, reward_function("math", url), rows)
    log = trainer.state.log_history[0]
    share = np.mean([each["text"] == "1" for task in tasks[:2] if task["reference"] for each in task["responses"]])
    assert log["assay_math/invalid_task"] == 0.5
    assert log["rewards/assay_math/mean"] == log["assay_math/correct"] == share
    responses = [response for task in tasks for response in task["responses"]]
    assert {(each["text"], each["tokens"], each["truncated"]) for each in responses} == {
        ("", 1, False),
        ("1", 1, True),
        ("2", 1, True),
    }


def test_trl_logs_a_recipes_components(model, tmp_path):
    shaped = {"grader": "math", "shape": [{"overlong": {"max_tokens": 8, "buffer": 4}}]}
    function = reward_function("routed", config={"recipes": {"routed": {"route": "subject", "to": {"sums": shaped}}}})
    rows = [{"prompt": "1", "reference": "1", "subject": "sums"}] * 2
    log = train_with_trl(model, tmp_path, function, rows).state.log_history[0]
    assert log["assay_routed/components/math"] == log["assay_routed/correct"]
    assert log["assay_routed/components/overlong"] == -log["completions/clipped_ratio"] < 0


def test_the_trl_example(model, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["trl_grpo.py", model])
    runpy.run_path(str(ROOT / "examples/trainers/trl_grpo.py"))
    assert "rewards/assay_math/mean" in capsys.readouterr().out


def verl_reward(manager, source, response, truth, **reward_kwargs):
    import torch
    from omegaconf import OmegaConf
    from verl import DataProto
    from verl.trainer.ppo.reward import load_reward_manager

    function = {"path": "pkg://assay.integrations.verl", "name": "compute_score", "reward_kwargs": reward_kwargs}
    reward = {"custom_reward_function": function, "reward_manager": {"source": "register", "name": manager}}
    ids = torch.tensor([list(map(ord, response))])
    columns = {"data_source": source, "reward_model": {"ground_truth": truth}, "extra_info": {"index": 0}}
    data = DataProto.from_dict(
        {"responses": ids, "attention_mask": torch.ones_like(ids)},
        {name: np.array([value], dtype=object) for name, value in columns.items()},
    )

    async def call():
        return await load_reward_manager(OmegaConf.create({"reward": reward}), Characters()).run_single(data)

    return asyncio.run(call())


@pytest.mark.parametrize("manager", ["naive", "dapo"])
def test_verl(peers, url, dead_url, manager):
    options = {"thinking_tags": ["<t>", "</t>"], "thinking": "required"}
    assert verl_reward(manager, "openai/gsm8k", "<t>5?</t>#### 4", "4", url=url, options=options) == {
        "reward_score": 1,
        "reward_extra_info": {"score": 1, "acc": 1, "invalid_task": 0, "fallback": 0},
    }
    assert verl_reward(manager, "mine", "#### 5", "4", url=url, grader={"mine": "math"})["reward_score"] == 0
    with pytest.raises(AssayError, match="no fallback"):
        verl_reward(manager, "math_dapo", "#### 4", "4", url=dead_url)


def test_openrlhf_with_a_key_in_the_url(peers, tmp_path):
    from openrlhf.utils.agent import SingleTurnAgentExecutor

    def reward(response, max_length):
        async def generate(*_, **__):
            output = SimpleNamespace(token_ids=list(map(ord, response)), finish_reason="stop", logprobs=None)
            return SimpleNamespace(outputs=[output])

        prompt = "Add one and one, and write the answer like this: \\boxed{2}.\n"
        sampling, engine = SimpleNamespace(max_tokens=20, logprobs=None), SimpleNamespace(generate=generate)
        executor = SingleTurnAgentExecutor(server.url.replace("//", "//any:key@") + "/compat/openrlhf/math")
        output = asyncio.run(executor.execute(prompt, "2", sampling, max_length, Characters(), engine))
        return output["reward"], output["scores"]

    with Gateway(tmp_path / "log", ASSAY_API_KEY="key") as server:
        for max_length in (200, 50):  # the second cuts the prompt
            assert reward("The answer is 2.", max_length) == (1, 1)
            assert reward("I cannot.", max_length) == (0, 0)

"""A training run that the first release began goes on with the problems that it would have drawn."""

import json

import pytest

from promises.releases import TODAY, copy_of, drawn_problems
from trainer.tiny import logged, save_model

pytestmark = pytest.mark.heavy


def save_weights(folder):
    """No weights are stored. The run's rewards do not depend on them, so any will do."""
    from peft import LoraConfig, get_peft_model
    from transformers import AutoModelForCausalLM

    model = AutoModelForCausalLM.from_pretrained(save_model(folder / "model"))
    adapter = LoraConfig(task_type="CAUSAL_LM", r=2, target_modules=["q_proj"])
    get_peft_model(model, adapter).save_pretrained(folder / "out/checkpoint-3")


def test_a_run_resumes_with_the_same_problems_in_the_same_order(tmp_path):
    copy_of("training", tmp_path)
    save_weights(tmp_path)
    TODAY.run(tmp_path, "train", "run.yaml", "--config", "assay.yaml", "--resume")

    unbroken = json.loads((tmp_path / "unbroken.json").read_text())
    remaining = {step: problems for step, problems in unbroken["problems"].items() if step > "step-000003"}
    assert drawn_problems(tmp_path) == remaining
    assert logged(tmp_path, "domains/easy/share") == pytest.approx(unbroken["shares"])

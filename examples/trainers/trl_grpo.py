"""Two steps of TRL's own GRPO trainer with Assay's rewards: python examples/trainers/trl_grpo.py [MODEL]"""

import sys

import torch
from datasets import Dataset
from trl import GRPOConfig, GRPOTrainer

from assay.integrations.trl import reward_function

rows = [{"prompt": f"The sum of {a} and {b} is", "reference": str(a + b)} for a in range(1, 5) for b in range(1, 5)]
settings = GRPOConfig(
    output_dir="build/trl-example",
    max_steps=2,
    max_completion_length=4,
    logging_steps=1,
    save_strategy="no",
    use_cpu=not torch.cuda.is_available(),
    bf16=False,
)
GRPOTrainer(
    sys.argv[1] if len(sys.argv) > 1 else "HuggingFaceTB/SmolLM2-135M-Instruct",
    reward_funcs=reward_function("math"),
    args=settings,
    train_dataset=Dataset.from_list(rows),
).train()

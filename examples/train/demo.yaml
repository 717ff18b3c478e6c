# Teaches a small model to add two digits, in a few minutes on a CPU.
model: HuggingFaceTB/SmolLM2-135M-Instruct
output: build/train-demo

data:
  sums: {path: sums.jsonl, grader: text}

dynamic_sampling: {max_rounds: 1, max_oversampling: 3}

evaluation:
  data:
    held_out: {path: sums-held-out.jsonl, grader: text}
  every: 2
  temperature: 0

trl:
  max_steps: 10
  learning_rate: 1e-5
  lr_scheduler_type: constant
  num_generations: 8
  per_device_train_batch_size: 32
  max_completion_length: 4
  save_strategy: "no"

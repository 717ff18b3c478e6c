# Math first, then mostly code, for one GPU of 80 GB. The data is yours to supply, in verl's layout.
model: Qwen/Qwen2.5-Coder-1.5B-Instruct
max_prompt_tokens: 2048
save_rollouts_every: 25  # each saved task holds all of its tests

data:
  math: {path: ~/data/math/train.parquet}
  code: {path: ~/data/code/train.parquet}

sampler:
  kind: stages
  stages:
    - {steps: 100, weights: {math: 1}}
    - {weights: {code: 4, math: 1}}

advantage: rloo
dynamic_sampling: {pass_rate: [0.1, 0.8]}

evaluation:
  data:
    code: {path: ~/data/code/test.parquet}
  every: 50
  samples: 8

trl:
  max_steps: 400
  learning_rate: 1e-6
  lr_scheduler_type: constant
  num_generations: 8
  per_device_train_batch_size: 4
  gradient_accumulation_steps: 32
  max_completion_length: 2048
  use_vllm: true
  vllm_mode: colocate
  vllm_max_model_length: 4096
  save_steps: 50
  save_total_limit: 3

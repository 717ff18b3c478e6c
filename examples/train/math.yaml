# DAPO-style training on competition math, for 8 GPUs of 80 GB. The data is yours to supply, in verl's layout.
# accelerate launch --num_processes 8 --no_python assay train examples/train/math.yaml
model: Qwen/Qwen2.5-7B-Instruct
max_prompt_tokens: 1024

data:
  math: {path: ~/data/math/train.parquet}

dynamic_sampling: true

evaluation:
  data:
    aime: {path: ~/data/math/aime.parquet}
  every: 25
  samples: 16
  k: [1, 4, 16]
  temperature: 0.6

lora: {r: 32, lora_alpha: 32, target_modules: all-linear}

trl:
  max_steps: 500
  learning_rate: 1e-5
  lr_scheduler_type: constant
  num_generations: 16
  per_device_train_batch_size: 2
  gradient_accumulation_steps: 16
  steps_per_generation: 64  # 64 prompts are sampled at once, and last for four steps
  max_completion_length: 4096
  epsilon_high: 0.28  # clip-higher
  top_entropy_quantile: 0.2  # learn from the fifth of tokens with the highest entropy
  mask_truncated_completions: true
  model_init_kwargs: {dtype: bfloat16}
  use_vllm: true
  vllm_mode: colocate
  vllm_max_model_length: 5120
  save_steps: 20
  save_total_limit: 3

# Verilog checked against golden designs, with CodeV-R1's adaptive sampling, for one GPU of 80 GB.
# The data is yours to supply: each line has `prompt`, and a `reference` of {"top", "golden"}.
model: Qwen/Qwen2.5-Coder-7B-Instruct
chat: true
max_prompt_tokens: 2048

data:
  verilog:
    path: ~/data/verilog/train.jsonl
    grader: verilog
    instruction: &instruction Think it through, then give the whole module in one verilog code block.

dynamic_sampling: true

evaluation:
  data:
    verilog: {path: ~/data/verilog/test.jsonl, grader: verilog, instruction: *instruction}
  every: 50
  samples: 10
  k: [1, 5]
  temperature: 0.6

lora: {r: 32, lora_alpha: 32, target_modules: all-linear}

trl:
  max_steps: 300
  learning_rate: 1e-5
  lr_scheduler_type: constant
  num_generations: 16
  per_device_train_batch_size: 2
  gradient_accumulation_steps: 128
  max_completion_length: 4096
  model_init_kwargs: {dtype: bfloat16}
  use_vllm: true
  vllm_mode: colocate
  vllm_gpu_memory_utilization: 0.4
  vllm_max_model_length: 6144
  save_steps: 25
  save_total_limit: 3

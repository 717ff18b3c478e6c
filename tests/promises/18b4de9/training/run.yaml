# Every key of the first release's training file.
model: model
output: out
chat: true
max_prompt_tokens: 50
data:
  easy: &source
    path: easy.jsonl
    grader: as_labelled
    options: {thinking: none}
    prompt_column: question
    reference_column: passes
    instruction: " 2"
  hard: {<<: *source, path: hard.jsonl}
advantage: {rule: positive_only}
sampler: {kind: rule_reasoner, temperature: 0.5, smoothing: 0.4}
dynamic_sampling: {pass_rate: [0, 1], signal: correct, adaptive: true, max_oversampling: 4, max_rounds: 3}
evaluation:
  data: {easy: *source}
  every: 3
  samples: 2
  k: [1, 2]
  temperature: 0.5
lora: {r: 2, target_modules: [q_proj]}
max_ungraded: 0.1
save_rollouts_every: 1
trl:
  max_steps: 6
  save_steps: 3
  seed: 5
  num_generations: 2
  per_device_train_batch_size: 6
  max_completion_length: 1
  learning_rate: 1e-2
  disable_tqdm: true
  use_cpu: true

# Every key of the first release. The tests fill in each ${name}: a free port, or the URL of a server that they start.
url: https://127.0.0.1:${port}
api_key: sesame
workers: 1
services: [verifier, sandbox, rm]
plugins:
  anagram: anagram:AnagramGrader
  palindrome: my_graders:is_palindrome
grader_time_limit_s: 20
grader_memory_limit_mb: 2048
deadline_s: 100
outage_s: 30
tls_ca: cert.pem

sandbox: landlock
sandbox_image: assay-sandbox
sandbox_runtime: runsc
sandbox_packages: [pyyaml]
max_time_limit_s: 30
max_memory_limit_mb: 1024
liberty_file: gates.lib
databases: {pets: pets.db}

judge_url: ${models}
judge_model: first
judge_api_key: first-key
models:
  second:
    kind: chat
    url: ["${models}"]
    model: second
    api_key: second-key
    concurrency: 8
    requests_per_minute: 60000
    tokens_per_minute: 60000000
    timeout_s: 30
    retries: 1
    max_input_chars: 100000
    max_tokens: 256
    parameters: {temperature: null, chat_template_kwargs: {enable_thinking: false}}
  reward_model: {kind: reward, url: "${models}", model: helpfulness, api_key_env: HELPFULNESS_KEY, label: 0}
  process: {kind: process, url: "${models}", model: steps, step_token: "<step>"}
  ranker: {kind: reward, local: models/ranker, device: cpu, batch_size: 2, trust_remote_code: false}
templates:
  correctness: |
    Old names count, such as Christiania.

    {criteria}{prompt}{reference}{response}
  lenient: |
    Rome will do as well.

    {reference}{response}

recipes:
  tidy_math:
    description: Mostly the answer, and a little its form.
    sum:
      - {grader: math, weight: 0.9}
      - {grader: format, reference: null, weight: 0.1}
    shape:
      - overlong: {max_tokens: 100, buffer: 20, penalty: 0.5}
  appeal:
    cascade: [text, {grader: judge, options: {samples: 3}}]
    when: rejected
  both:
    min:
      - {grader: math, reference_key: answer}
      - {grader: format, name: boxed, reference: {pattern: '.*boxed.*'}}
  gated:
    gate: palindrome
    then: text
    otherwise: -1
  everything:
    route: domain
    to: {math: tidy_math, code: code}
    default: judge
  sound_math:
    fapo: math
    check: process
    penalty: 0.25
  helpful:
    par: reward_model
    steepness: 2
    baselines_key: baselines
  cosine_math:
    grader: math
    shape:
      - cosine: {max_tokens: 100, correct: [2, 1], wrong: [-2, -1], exceeded: -3}
  laser_math:
    grader: math
    shape:
      - rescale: {from: [0, 1], to: [-0.5, 1], clip: true}
      - laser: {target_tokens: 50, bonus: 0.25}
      - repetition: {n: 2, penalty: 0.5, only_wrong: true}

host: 127.0.0.1
port: ${port}
grpc_port: 0
tls_cert: cert.pem
tls_key: key.pem
redis: ${redis}
allow_no_key: false
allowed_hosts: [assay.example]
health_file: health
max_body_mb: 8
max_tasks: 1000
max_responses: 4000
max_backlog: 8000
max_backlog_mb: 64
cache_mb: 8
job_ttl_s: 3600
drain_s: 5
log_level: info

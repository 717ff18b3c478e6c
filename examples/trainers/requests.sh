#!/bin/sh
# Sends a running `assay serve` what OpenRLHF, slime and NeMo Gym would: sh examples/trainers/requests.sh [URL]
set -eu
url=${1:-http://127.0.0.1:8000}

post() {
  curl --silent --show-error --fail "$url/compat/$1" -H 'Content-Type: application/json' -d "$2"
  echo
}

post openrlhf/math '{"query": ["What is 6 times 7? The answer is 42."], "prompts": ["What is 6 times 7?"], "labels": ["42"]}'
post slime/math '{"prompt": "What is 6 times 7?", "response": "The answer is 42.", "label": "42"}'
post nemo-gym/math/verify '{"responses_create_params": {"input": "What is 6 times 7?"}, "expected_answer": "42",
  "response": {"output": [{"type": "message", "role": "assistant", "content": [{"text": "The answer is 42."}]}]}}'

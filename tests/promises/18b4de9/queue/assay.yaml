# For the gateways and workers of `queue` and `job`.
workers: 1
plugins:
  palindrome: my_graders:is_palindrome
models:
  judge: {url: "${models}", model: first}
  reward_model: {kind: reward, url: "${models}", model: helpfulness}
recipes:
  appeal: {cascade: [text, judge], when: rejected}

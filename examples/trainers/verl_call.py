"""Calls the reward function as verl does, on rows as its datasets hold them. It needs no verl."""

import asyncio

from assay.integrations.verl import compute_score

ROWS = [
    ("openai/gsm8k", "She has 9 + 9 = 18 eggs.\n#### 18", "18"),
    ("math_dapo", r"Answer: \frac{2}{3}", "1/2"),
    ("taco", "```python\nprint(2 * int(input()))\n```", '{"inputs": ["4\\n"], "outputs": ["8\\n"]}'),
    ("searchR1_nq", "<answer>Paris</answer>", {"target": ["Paris"]}),
]

for source, solution, truth in ROWS:
    print(source, asyncio.run(compute_score(data_source=source, solution_str=solution, ground_truth=truth)))

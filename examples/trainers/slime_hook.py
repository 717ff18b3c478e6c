"""Calls the reward hook as slime does with --group-rm. It needs no slime."""

import asyncio
from types import SimpleNamespace

from assay.integrations.slime import reward

args = SimpleNamespace(rm_type="math", rm_url=None, group_rm=True)
group = [
    SimpleNamespace(prompt="What is 6 times 7?", label="42", response=text, response_length=7, status="completed")
    for text in (r"It is \boxed{42}.<|im_end|>", r"It is \boxed{48}.<|im_end|>")
]
print(asyncio.run(reward(args, group)))

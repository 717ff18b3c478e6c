"""Stand-in models whose answers depend on what they are shown, so that a lost turn or template changes a grade."""

from stand_in import Http

_KEYS = {"first": "first-key", "second": "second-key", "helpfulness": "reward-key"}


def answer(asked):
    messages = asked.body["messages"]
    if asked.path == "/classify":
        characters = sum(len(message["content"]) for message in messages)
        return Http(200, {"data": [{"probs": [characters / 16, len(messages)]}]})
    if asked.path == "/pooling":
        steps = messages[-1]["content"].count("<step>")
        return Http(200, {"data": [{"data": [[0.75, 0.25]] * steps}]})
    return _verdict(asked)


def answer_if_authorised(asked):
    key = _KEYS.get(asked.body["model"])
    if key and asked.headers.get("authorization") != f"Bearer {key}":
        return Http(401)
    return answer(asked)


def _verdict(asked):
    """The judge likes a response whose words it also finds outside the quotation, such as in the prompt."""
    liked = {name: asked.text.count(text.strip()) > 1 for name, text in asked.quoted.items()}
    if "response A" in liked:
        if liked["response A"] == liked["response B"]:
            return "tie"
        return "A" if liked["response A"] else "B"

    choices = asked.body["response_format"]["json_schema"]["schema"]["properties"][asked.key]["enum"]
    if isinstance(choices[0], int):
        return max(choices) if liked["response"] else min(choices)
    return choices[0] if liked["response"] else choices[1]

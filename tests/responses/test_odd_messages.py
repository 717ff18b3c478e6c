import pytest

from assay._conversation import Prompt, Reading
from assay._errors import InvalidTaskError
from assay._responses import Reader


def read(messages):
    return Reader({}).read(messages, Prompt(), Reading())


@pytest.mark.parametrize(
    ("returned", "text"),
    [
        ([1, 2], "[1,2]"),
        (["a"], '["a"]'),
        ([{"text": 5}], '[{"text":5}]'),
        ([{"type": "bird", "name": "wren"}], '[{"type":"bird","name":"wren"}]'),
        ([{"type": "text", "text": "a"}], "a"),
    ],
)
def test_a_tool_may_return_any_list(returned, text):
    response = read([{"role": "tool", "content": returned}, {"role": "assistant", "content": "42"}])
    assert [turn.text for turn in response.turns] == [text, "42"]


def test_a_text_part_that_keeps_its_text_elsewhere_is_not_read_as_empty():
    with pytest.raises(InvalidTaskError, match="must have `text`"):
        read([{"role": "assistant", "content": [{"type": "text", "value": "42"}]}])

"""The marks of the model families that we know. docs/responses.md says what each was checked against.

Trainers often decode without special tokens, so a header or a tool's turn is also listed as it then looks.
"""

from assay._conversation import THINK
from assay._family_settings import CallMarks, Family

FAMILIES = {
    "qwen": Family(
        thinking=(THINK,),
        headers=("<|im_start|>assistant", "assistant\n"),
        end_tokens=("<|im_end|>", "<|endoftext|>"),
        calls=(
            CallMarks("<tool_call>", "</tool_call>", "json"),
            CallMarks("<tool_call>", "</tool_call>", "functions"),
            CallMarks("<function=", "</function>", "function"),
        ),
        results=(
            ("<|im_start|>user\n<tool_response>", "</tool_response>"),
            ("\nuser\n<tool_response>", "</tool_response>"),
            ("user\n<tool_response>", "</tool_response>"),
            ("<tool_response>", "</tool_response>"),
            ("<|im_start|>tool\n", "<|im_end|>"),
            ("\ntool\n", "\nassistant\n"),
            ("tool\n", "assistant\n"),
        ),
        user_turns=(("<|im_start|>user\n", "<|im_start|>assistant\n"),),
    ),
    "deepseek": Family(
        thinking=(THINK,),
        headers=("<｜Assistant｜>",),
        end_tokens=("<｜end▁of▁sentence｜>", "<｜tool▁outputs▁end｜>"),
        calls=(
            CallMarks("<｜tool▁calls▁begin｜>", "<｜tool▁calls▁end｜>", "deepseek"),
            CallMarks("<｜DSML｜function_calls>", "</｜DSML｜function_calls>", "invoke"),
            CallMarks("<｜DSML｜tool_calls>", "</｜DSML｜tool_calls>", "invoke"),
            CallMarks("<｜DSML｜ calls>", "</｜DSML｜ calls>", "invoke"),
        ),
        results=(
            ("<｜tool▁output▁begin｜>", "<｜tool▁output▁end｜>"),
            ("<function_results>", "</function_results>"),
            ("<｜User｜><tool_result>", "</tool_result>"),
            ("<tool_result>", "</tool_result>"),
        ),
        user_turns=(("<｜User｜>", "<｜Assistant｜>"),),
    ),
    "gpt-oss": Family(
        thinking=(("<|channel|>analysis<|message|>", "<|channel|>final<|message|>"),),
        headers=("<|start|>assistant",),
        end_tokens=("<|return|>", "<|end|>", "<|call|>"),
        channels=True,
    ),
    "gemma": Family(
        thinking=(("<|channel>thought", "<channel|>"), ("thought\n", "<channel|>")),
        headers=("<start_of_turn>model", "<|turn>model"),
        end_tokens=("<end_of_turn>", "<turn|>", "<eos>", "<pad>", "<|tool_response>", "<start_function_response>"),
        calls=(
            CallMarks("<|tool_call>", "<tool_call|>", "gemma"),
            CallMarks("<start_function_call>", "<end_function_call>", "gemma"),
        ),
        bare_calls=("gemma", "python", "json"),
        results=(
            ("<|tool_response>", "<tool_response|>"),
            ("<|turn>tool\n", "<|turn>model\n"),
            ("<start_function_response>", "<end_function_response>"),
        ),
        user_turns=(("<start_of_turn>user\n", "<start_of_turn>model\n"), ("<|turn>user\n", "<|turn>model\n")),
    ),
    "llama": Family(
        headers=("<|start_header_id|>assistant<|end_header_id|>", "<|header_start|>assistant<|header_end|>"),
        end_tokens=("<|eot_id|>", "<|eom_id|>", "<|end_of_text|>", "<|eot|>", "<|eom|>"),
        calls=(
            CallMarks("<|python_tag|>", None, "json"),
            CallMarks("<|python_tag|>", None, "python"),
            CallMarks("<|python_start|>", "<|python_end|>", "json"),
            CallMarks("<|python_start|>", "<|python_end|>", "python"),
            CallMarks("<function=", "</function>", "function"),
        ),
        bare_calls=("python", "json"),
        results=(
            ("<|start_header_id|>ipython<|end_header_id|>\n\n", "<|start_header_id|>assistant<|end_header_id|>\n\n"),
            ("<|header_start|>ipython<|header_end|>\n\n", "<|header_start|>assistant<|header_end|>\n\n"),
            ("ipython\n\n", "assistant\n\n"),
        ),
        user_turns=(
            ("<|start_header_id|>user<|end_header_id|>\n\n", "<|start_header_id|>assistant<|end_header_id|>\n\n"),
            ("<|header_start|>user<|header_end|>\n\n", "<|header_start|>assistant<|header_end|>\n\n"),
        ),
    ),
    "mistral": Family(
        thinking=(("[THINK]", "[/THINK]"),),
        headers=("[/INST]",),
        end_tokens=("</s>",),
        calls=(CallMarks("[TOOL_CALLS]", None, "json"), CallMarks("[TOOL_CALLS]", None, "mistral")),
        bare_calls=("mistral", "json"),
        results=(("[TOOL_RESULTS]", "[/TOOL_RESULTS]"),),
        user_turns=(("</s>[INST]", "[/INST]"),),
    ),
    "glm": Family(
        thinking=(THINK,),
        headers=("<|assistant|>",),
        end_tokens=("<|user|>", "<|observation|>", "<|endoftext|>"),
        calls=(CallMarks("<tool_call>", "</tool_call>", "glm"),),
        results=(("<|observation|>\n<tool_response>", "</tool_response>"), ("<tool_response>", "</tool_response>")),
        user_turns=(("<|user|>\n", "<|assistant|>"),),
    ),
    "kimi": Family(
        thinking=(THINK, ("◁think▷", "◁/think▷"), ("<|open|>think<|sep|>", "<|close|>think<|sep|>")),
        headers=("<|im_assistant|>assistant<|im_middle|>",),
        end_tokens=(
            "<|im_end|>",
            "[EOS]",
            "<|open|>response<|sep|>",
            "<|close|>response<|sep|>",
            "<|close|>message<|sep|>",
        ),
        calls=(CallMarks("<|tool_calls_section_begin|>", "<|tool_calls_section_end|>", "kimi"),),
        results=(("<|im_system|>", "<|im_assistant|>assistant<|im_middle|>"), ("tool## Return of ", "assistant")),
        user_turns=(("<|im_user|>user<|im_middle|>", "<|im_assistant|>assistant<|im_middle|>"),),
        signatures=("<|close|>think<|sep|><|open|>response<|sep|>",),
    ),
    "seed": Family(
        thinking=(("<seed:think>", "</seed:think>"),),
        headers=("<seed:bos>assistant",),
        end_tokens=("<seed:eos>", "<seed:pad>"),
        calls=(CallMarks("<seed:tool_call>", "</seed:tool_call>", "functions"),),
        results=(("<seed:bos>tool\n", "<seed:bos>assistant\n"), ("tool\n", "assistant\n")),
        user_turns=(("<seed:bos>user\n", "<seed:bos>assistant\n"),),
        signatures=("</seed:think><seed:tool_call>", "</seed:think>\n<seed:tool_call>"),
    ),
    "minimax": Family(
        thinking=(THINK, ("<mm:think>", "</mm:think>")),
        headers=("]~b]ai", "<beginning_of_sentence>ai name=assistant", "ai\n"),
        end_tokens=("[e~[", "<end_of_sentence>"),
        calls=(
            CallMarks("<minimax:tool_call>", "</minimax:tool_call>", "invoke"),
            CallMarks("<tool_calls>", "</tool_calls>", "json"),
        ),
        results=(
            ("]~b]tool\n<response>", "</response>"),
            ("\ntool\n<response>", "</response>"),
            ("<beginning_of_sentence>tool name=tools\n", "<beginning_of_sentence>ai name=assistant\n"),
            ("\ntool name=tools\n", "\nai name=assistant\n"),
        ),
        user_turns=(
            ("]~b]user\n", "]~b]ai\n"),
            ("<beginning_of_sentence>user name=user\n", "<beginning_of_sentence>ai name=assistant\n"),
        ),
    ),
    "cohere": Family(
        thinking=(("<|START_THINKING|>", "<|END_THINKING|>"),),
        headers=("<|CHATBOT_TOKEN|>",),
        end_tokens=(
            "<|START_OF_TURN_TOKEN|>",
            "<|END_OF_TURN_TOKEN|>",
            "<|SYSTEM_TOKEN|>",
            "<|START_RESPONSE|>",
            "<|END_RESPONSE|>",
            "<|START_TEXT|>",
            "<|END_TEXT|>",
            "<EOS_TOKEN>",
        ),
        calls=(CallMarks("<|START_ACTION|>", "<|END_ACTION|>", "json"),),
        results=(("<|START_TOOL_RESULT|>", "<|END_TOOL_RESULT|>"),),
        user_turns=(("<|USER_TOKEN|>", "<|CHATBOT_TOKEN|>"),),
        signatures=(
            "<|END_THINKING|><|START_TEXT|>",
            "<|END_THINKING|><|START_RESPONSE|>",
            "<|END_THINKING|><|START_ACTION|>",
        ),
    ),
}

_SEARCH = CallMarks("<search>", "</search>", "text")
_PYTHON = CallMarks("<python>", "</python>", "text")
_OUTPUT_FENCE = ("```output", "```")

FRAMEWORKS = {
    "search-r1": Family(calls=(_SEARCH,), results=(("<information>", "</information>"),)),
    "retool": Family(calls=(CallMarks("<code>", "</code>", "text"),), results=(("<interpreter>", "</interpreter>"),)),
    "torl": Family(calls=(CallMarks("```python", "```", "text"),), results=(_OUTPUT_FENCE,)),
    "arpo": Family(calls=(_PYTHON, _SEARCH), results=(("<result>", "</result>"),)),
    "verl-tool": Family(calls=(_PYTHON,), results=(("<output>", "</output>"), _OUTPUT_FENCE)),
}
"""The marks that agent frameworks teach to a model of any family."""

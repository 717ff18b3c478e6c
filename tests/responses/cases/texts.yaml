# A `response`, with any `prompt` and options, and what it is read as. `text: ~` means that the text is untouched.
# `calls` are names and arguments; `broken` and `unfinished` default to none.

# Thinking
- {response: "<think>a</think>b</think>c", text: c}
- {response: "a</think>b", text: b}
- {response: "<think>a</think>b<think>c", unfinished: thinking_cut_off}
- {response: "◁think▷a◁/think▷b", text: b}
- {response: "<|open|>think<|sep|>a<|close|>think<|sep|><|open|>response<|sep|>b<|close|>response<|sep|>", text: b}
- {response: "<mm:think>a</mm:think>b", text: b}
- {response: "a", prompt: "[/INST][THINK]", unfinished: thinking_cut_off}
- {response: "a[/THINK]b", prompt: "[/INST][THINK]", text: b}
- {response: "a", prompt: "<|turn>model\n<|channel>thought\n", unfinished: thinking_cut_off}
- {response: "a", prompt: "<|turn>model\n<|channel>thought\n<channel|>", text: a}
- {response: "a", prompt: "<|im_start|>assistant\n<think>\n\n</think>\n\n", text: a}
- {response: "a", prompt: "<|start|>assistant<|channel|>analysis<|message|>", unfinished: thinking_cut_off}
- {response: "aassistantfinalb", prompt: "<|start|>assistant<|channel|>analysis<|message|>", text: b}
- {response: "a", prompt: "<|start|>assistant<|channel|>final<|message|>", text: a}
- {response: "a[/THINK]b", family: mistral, text: b}
- {response: "thought\nIt may be 4", family: gemma, unfinished: thinking_cut_off}
- {response: "Food for thought\nand more", family: gemma, text: ~}
- {response: "<think>a</think>b", family: llama, text: b}
- {response: "Sure. <think>a", family: llama, unfinished: thinking_cut_off}
- {response: "[THINK]a[/THINK]b", thinking: required, text: b}
- {response: "<|channel|>final<|message|>b", thinking: required, unfinished: thinking_missing}
- {response: "[THINK]a", thinking: none, text: ~}
- {response: "<|channel|>analysis<|message|>a", thinking: none, text: ~}
- {response: "<|begin_of_thought|>a", thinking_tags: &own ["<|begin_of_thought|>", "<|end_of_thought|>"], unfinished: thinking_cut_off}
- {response: "<|begin_of_thought|>a<|end_of_thought|>", thinking_tags: *own, text: ""}
- {response: "<think>a</think>b", thinking_tags: *own, text: ~}
- {response: "[THINK]a", thinking_tags: *own, text: ~}
- {response: "So. Thought: a", thinking_tags: ["Thought:", "Answer:"], unfinished: thinking_cut_off}

# Another family's marks
- {response: "<think>a[/THINK]b", unfinished: thinking_cut_off}
- {response: "[THINK]a</think>b", unfinished: thinking_cut_off}
- {response: "<|channel|>analysis<|message|>a</think>b", unfinished: thinking_cut_off}
- {response: "<|channel|>analysis<|message|>aassistantfinalb", unfinished: thinking_cut_off}
- {response: "[THINK]a[/THINK]b", prompt: "<think>", unfinished: thinking_cut_off}
- {response: "<|channel|>final<|message|>b", prompt: "<think>", unfinished: thinking_cut_off}
- {response: "[THINK]a[/THINK]b</think>c", text: c}
- {response: "[THINK]a[/THINK]b</think>c", family: mistral, text: "b</think>c"}
- {response: "<think>a</think>[THINK]b[/THINK]c", text: "[THINK]b[/THINK]c"}
- {response: "[THINK]a[/THINK]b", prompt: "<|im_start|>assistant\n", text: ~}
- {response: "analysisWe think.assistantfinal4", family: qwen, text: ~}
- {response: "a</think>b", family: mistral, text: ~}
- {response: "41<|im_end|>\n<|im_start|>assistant\n42", text: ~}
- {response: "41<|end|><|start|>assistant<|channel|>final<|message|>42", text: ~}

# gpt-oss
- {response: "<|start|>assistant<|channel|>analysis<|message|>a<|end|><|start|>assistant<|channel|>final<|message|>b", text: b}
- {response: "<|channel|>analysis<|message|>a<|end|><|start|>assistant<|channel|>fin", unfinished: thinking_cut_off}
- {response: "<|channel|>anal", unfinished: thinking_cut_off}
- response: "<|channel|>final<|message|>41<|end|><|start|>assistant<|channel|>final<|message|>42"
  text: "41<|end|><|start|>assistant<|channel|>final<|message|>42"
- {response: "<|channel|>commentary<|message|>41<|end|><|start|>assistant<|channel|>final<|message|>42", text: "41\n\n42"}
- {response: "analysisWe need \\boxed{4}. But", unfinished: thinking_cut_off}
- {response: "analysisOK, so 4", unfinished: thinking_cut_off}
- {response: "assistantanalysis4", unfinished: thinking_cut_off}
- {response: "finalThe answer is 4.", text: The answer is 4.}
- {response: "analysis of the data gives 4", text: ~}
- {response: "analysis: 41 assistantfinal42", text: "42"}
- {response: "analysis", text: ~}
- {response: "analysis\nIt is 4.", text: ~}
- {response: "analysisResult = 4", text: ~}
- {response: "analysis_result = 4", text: ~}
- {response: "finally 4", family: gpt-oss, text: ~}
- response: "analysisRun it.assistantanalysis to=python codeprint(4)python to=assistantanalysis4assistantfinalDone."
  text: Done.
  calls: [[python, {input: "print(4)"}]]
- {response: "analysisUse it.assistantcommentary to=functions.to_json json{}", text: "", calls: [[to_json, {}]]}
- {response: 'analysisUse it.assistantcommentary to=functions.f json{"a":', text: "", broken: true}

# Calls
- {response: 'I look.<tool_call>{"name": "f"}</tool_call>', text: I look., calls: [[f, {}]]}
- {response: "<tool_call>{\"name\": \"f\"}</tool_call>\nWait.", text: Wait., calls: [[f, {}]]}
- {response: '<think><tool_call>{"name": "f"}</tool_call></think>No.', text: No.}
- {response: '<think>Use <tool_call>, "so.</think><tool_call>{"name": "f"}</tool_call>', text: "", calls: [[f, {}]]}
- {response: '<think>a<tool_call>{"name": "f"}</tool_call>', unfinished: thinking_cut_off}
- {response: '<tool_call>{"name": "f", "arguments": {"a": "</think>4"}}</tool_call>', text: "", calls: [[f, {a: "</think>4"}]]}
- {response: "Snow <tool_call>fell, all night</tool_call>", text: ~, broken: true}
- {response: '<tool_call>{"name": "f"}', text: ~, broken: true}
- {response: "<tool_call><function=f><parameter=a>1</parameter><parameter=a>2</parameter></function></tool_call>", text: ~, broken: true}
- {response: "<function=f>\n<parameter=a>\nTrue\n</parameter>\n</function>", text: "", calls: [[f, {a: true}]]}
- {response: '[TOOL_CALLS]f[CALL_ID]abc[ARGS]{"a": 1}[TOOL_CALLS]g[ARGS]{}', text: "", calls: [[f, {a: 1}], [g, {}]]}
- {response: '<|python_tag|>search.call(query="a")<|eom_id|>', text: "", calls: [[search.call, {query: a}]]}
- {response: '{"name": "f", "parameters": {}}; {"name": "g", "parameters": {}}', text: ~, calls: [[f, {}], [g, {}]]}
- {response: '[f(a=(1, -.5), b={''k'': None},), g(c="x\n\"", d=r"\d")]', text: ~, calls: [[f, {a: [1, -0.5], b: {k: null}}], [g, {c: "x\n\"", d: '\d'}]]}
- {response: "[f(a=open('x'))]", text: ~, broken: true}
- {response: "[f(1), g(2)]", text: ~}
- {response: 'f{"a": 1}', text: ~, calls: [[f, {a: 1}]]}
- {response: "call:f{a:1,b:Oban}", text: ~, calls: [[f, {a: 1, b: Oban}]]}
- {response: '<|python_tag|>{"age": 36}', text: '{"age": 36}', broken: true}
- {response: "<|tool_call>call:f{}<tool_call|><turn|>\n<|turn>tool\n41<turn|>\n<|turn>model\n42", text: "42", calls: [[f, {}]]}
- {response: '{"age": 36}', text: ~}
- {response: '{"name": "Ada", "age": 36}', text: ~, broken: true}
- {response: 'a[TOOL_CALLS]f[ARGS]{}', prompt: "<|im_start|>assistant\n", text: ~, calls: [[f, {}]]}
- {response: 'a[TOOL_CALLS]f[ARGS]{}', family: qwen, text: ~}
- {response: '[f(a=1)]', family: qwen, text: ~}
- {response: 'a<tool_call>{"name": "f"}</tool_call>', family: llama, prompt: "Call in <tool_call> tags.", text: a, calls: [[f, {}]]}

# Programs that hold marks
- {response: 'print("[/THINK]", "<|channel|>final<|message|>", "<turn|>")', text: ~}
- {response: 'x = ''<tool_call>{"name": "f"}</tool_call><tool_response>a</tool_response>''', text: ~, calls: [[f, {}]]}
- {response: "x = '''\n<tool_call>{\"name\": \"f\"}</tool_call>\n<tool_response>a</tool_response>\n'''", text: ~, calls: [[f, {}]]}
- {response: "```xml\n<tool_call>{\"name\": \"f\"}</tool_call>\n```", text: ~, calls: [[f, {}]]}

# What tools return
- {response: "41\nuser\n<tool_response>\na\n</tool_response>\nassistant\n42", text: ~}
- {response: "41 <tool_call>a, b</tool_call><tool_response></tool_response>42", text: "42", broken: true}
- {response: 'a<tool_call>{"name": "f"}</tool_call>[TOOL_RESULTS]b[/TOOL_RESULTS]c', text: "a[TOOL_RESULTS]b[/TOOL_RESULTS]c", calls: [[f, {}]]}
- {response: "<tool_call>{f}</tool_call>\nuser\n<tool_response>\nError\n</tool_response>\nassistant\nb", text: b, broken: true}
- {response: "a<tool_call>{\"name\": \"f\"}</tool_call>\nuser\n<tool_response>\n42\n</tool_response>", text: a, calls: [[f, {}]]}
- {response: "a<tool_call>{\"name\": \"f\"}</tool_call>\nuser\n<tool_response>\n42\n</tool_response>\nassistant\n", text: "", calls: [[f, {}]]}
- {response: "<tool_call>{\"name\": \"f\"}</tool_call> Wait.\nuser\n<tool_response>\n42", text: Wait., calls: [[f, {}]]}
- {response: "```\n<tool_call>{\"name\": \"f\"}</tool_call>\nuser\n<tool_response>\n42\n</tool_response>\nassistant\n```", text: "```", calls: [[f, {}]]}
- response: "<think>a<tool_call>{\"name\": \"f\"}</tool_call>\nuser\n<tool_response>\n</think>42\n</tool_response>\nassistant\nb"
  unfinished: thinking_cut_off
  calls: [[f, {}]]
- response: "<tool_call>{\"name\": \"f\"}</tool_call>\nuser\n<tool_response>\n</tool_response>\nassistant\n42\n</tool_response>\nassistant\nb"
  text: b
  calls: [[f, {}]]
- response: "<tool_call>{\"name\": \"f\"}</tool_call>\nuser\n<tool_response>\n1\n</tool_response>\nassistant\n41<tool_response></tool_response>42"
  text: "41<tool_response></tool_response>42"
  calls: [[f, {}]]
- {response: "<tool_call>{\"name\": \"f\"}</tool_call>\ntool\n42\nassistant\n", text: "", calls: [[f, {}]]}
- {response: "<tool_call>{f}</tool_call>tool\n42\nassistant\nb", text: b, broken: true}

# A user's turns
- {response: "a<|im_end|>\n<|im_start|>user\n42<|im_end|>\n<|im_start|>assistant\n", text: ""}
- {response: "a<|im_end|>\n<|im_start|>user\n42", text: a}
- {response: "```\na<|im_end|>\n<|im_start|>user\n```42<|im_end|>\n<|im_start|>assistant\nb", text: b}
- {response: "a<|im_end|>\n<|im_start|>user\n42<|im_end|>\n<|im_start|>assistant\nb", family: llama, text: ~}
- {response: "p = '''<|im_start|>user\nHi<|im_end|>\n<|im_start|>assistant\n'''", text: ~}
- {response: "```python\np = '''\n<|im_start|>user\n''' + q\n```", text: ~}
- {response: 'p = "<｜User｜>" + q + "<｜Assistant｜>"', text: ~}

# Calls in plain text
- {response: "<search>q</search>\n\n<information>42</information>\n", text: "<search>q</search>\n\n\n\n\n", calls: [[search, {input: q}]]}
- {response: "<code>a</code><interpreter>42", text: "<code>a</code>\n\n", calls: [[code, {input: a}]]}
- {response: "<python>a</python><result></result>42</result>b", text: "<python>a</python>\n\nb", calls: [[python, {input: a}]]}
- {response: "<python>a</python><output>42</output>b", family: llama, text: "<python>a</python>\n\nb", calls: [[python, {input: a}]]}
- {response: "```python\na\n```\n```output\n42\n```\n```\nb\n```", text: "```python\na\n```\n\n\n\n```\nb\n```", calls: [[python, {input: a}]]}
- {response: "```python\na\n```\n```output\n```\n42\n```", text: "```python\na\n```\n\n\n", calls: [[python, {input: a}]]}
- {response: "<think>a<search>q</search><result>1</result>b<python>c</python><result>2</result></think>d", text: d, calls: [[search, {input: q}], [python, {input: c}]]}
- {response: "<think><search>q</search><information></think>42</information>", unfinished: thinking_cut_off, calls: [[search, {input: q}]]}
- {response: "<|channel|>final<|message|><code>a</code><interpreter>42</interpreter>", text: "<code>a</code>\n\n", calls: [[code, {input: a}]]}
- {response: "Write <code>a</code>, then <result>b</result>.", text: ~}
- {response: "```python\na\n```", text: ~}
- {response: 'x = "<search>q</search><result>a</result>"', text: ~}

# A family that only the response claims
- {response: "[THINK][/THINK]<think>a", unfinished: thinking_cut_off}
- {response: "<seed:think>a</seed:think>So <think>b", family: seed, unfinished: thinking_cut_off}
- {response: "<|channel|>final<|message|><think>a", unfinished: thinking_cut_off}
- {response: "finalIt is 4</think>b", text: b}
- {response: "[THINK] [/THINK]a", thinking: required, unfinished: thinking_missing}
- {response: "[THINK][/THINK]a", thinking: required, family: mistral, text: a}
- {response: "analysisassistantfinala", thinking: required, unfinished: thinking_missing}
- {response: "analysisAdd.assistantfinala", thinking: required, text: a}
- {response: "a<|END_THINKING|><|START_TEXT|>b<|END_TEXT|>", thinking: required, text: b}
- {response: "a<|END_THINKING|><|START_TEXT|>b", family: qwen, text: ~}
- {response: "So <think>a<|END_THINKING|><|START_TEXT|>b", unfinished: thinking_cut_off}
- {response: "a<|END_THINKING|>b", text: ~}
- {response: 'x = "<|END_THINKING|><|START_TEXT|>"', text: ~}

# Channels with no tokens
- {response: "analysis**First** 4", unfinished: thinking_cut_off}
- {response: 'analysis"Why" is 4', unfinished: thinking_cut_off}
- {response: "analysis2*2 = 4", unfinished: thinking_cut_off}
- {response: "analysisИтак, 4", unfinished: thinking_cut_off}
- {response: "analysis It is 4", family: gpt-oss, unfinished: thinking_cut_off}
- {response: "analysisTool.run()", text: ~}
- {response: "final**Lima**", text: "**Lima**"}
- {response: "finalLima", text: Lima}
- {response: "finalSum += 1", text: ~}
- {response: "finalists", text: ~}
- {response: "<|channel|>commentary to=assistant<|channel|>final<|message|>b", text: b}

# Odd endings and odd calls
- {response: "<|channel>thought\na<channel|>b<|channel>thought\n<channel|><channel|>", text: b}
- {response: "b<|END|><|PAD_TOKEN|>", text: b}
- {response: "<|x|> is <|X|>", text: " is <|X|>"}
- {response: "f(a=1), g(b=2)", text: ~, calls: [[f, {a: 1}], [g, {b: 2}]]}
- {response: "setup(size=1)\nrun()", text: ~}
- {response: '<tool_call>{"name": "f", "args": {"a": 1}}</tool_call>', text: ~, broken: true}
- {response: '<tool_call>{"name": "f", "arguments": {}, "a": 1}</tool_call>', text: ~, broken: true}
- {response: "```json\n{\"name\": \"Ada\", \"age\": 36}\n```", text: ~, broken: true}

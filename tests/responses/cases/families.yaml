# One exchange in each family's own words. The user asks; the model thinks PLAN, if it thinks, and calls
# tide(port="Oban", days=2); the tool returns OUTPUT; the model thinks MORE and says ANSWER.
# `prompt` is how the template ends. `special` lists the tokens to drop, for the text as a trainer may decode it.

qwen hermes:
  family: qwen
  prompt: "<|im_start|>assistant\n"
  thinks: true
  special: ["<|im_start|>", "<|im_end|>"]
  response: "<think>\nPLAN\n</think>\n\n<tool_call>\n{\"name\": \"tide\", \"arguments\": {\"port\": \"Oban\", \"days\": 2}}\n\
    </tool_call><|im_end|>\n<|im_start|>user\n<tool_response>\nOUTPUT\n</tool_response><|im_end|>\n\
    <|im_start|>assistant\n<think>\nMORE\n</think>\n\nANSWER<|im_end|>\n"

qwen xml:
  family: qwen
  prompt: "<|im_start|>assistant\n<think>\n"
  thinks: true
  special: ["<|im_start|>", "<|im_end|>"]
  response: "PLAN\n</think>\n\n<tool_call>\n<function=tide>\n<parameter=port>\nOban\n</parameter>\n<parameter=days>\n2\n\
    </parameter>\n</function>\n</tool_call><|im_end|>\n<|im_start|>user\n<tool_response>\nOUTPUT\n</tool_response>\
    <|im_end|>\n<|im_start|>assistant\n<think>\nMORE\n</think>\n\nANSWER<|im_end|>"

deepseek r1:
  family: deepseek
  prompt: "<｜Assistant｜><think>\n"
  thinks: true
  special: ["<｜end▁of▁sentence｜>"]
  response: "PLAN</think><｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>tide\n```json\n\
    {\"port\": \"Oban\", \"days\": 2}\n```<｜tool▁call▁end｜><｜tool▁calls▁end｜><｜end▁of▁sentence｜><｜tool▁outputs▁begin｜>\
    <｜tool▁output▁begin｜>OUTPUT<｜tool▁output▁end｜><｜tool▁outputs▁end｜><think>MORE</think>ANSWER<｜end▁of▁sentence｜>"

deepseek v3.1:
  family: deepseek
  prompt: "<｜Assistant｜></think>"
  special: ["<｜end▁of▁sentence｜>"]
  response: "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>tide<｜tool▁sep｜>{\"port\": \"Oban\", \"days\": 2}<｜tool▁call▁end｜>\
    <｜tool▁calls▁end｜><｜end▁of▁sentence｜><｜tool▁output▁begin｜>OUTPUT<｜tool▁output▁end｜>ANSWER<｜end▁of▁sentence｜>"

deepseek dsml:
  family: deepseek
  prompt: "<｜Assistant｜><think>"
  thinks: true
  special: ["<｜end▁of▁sentence｜>"]
  response: "PLAN</think>\n\n<｜DSML｜function_calls>\n<｜DSML｜invoke name=\"tide\">\n\
    <｜DSML｜parameter name=\"port\" string=\"true\">Oban</｜DSML｜parameter>\n\
    <｜DSML｜parameter name=\"days\" string=\"false\">2</｜DSML｜parameter>\n</｜DSML｜invoke>\n</｜DSML｜function_calls>\
    <｜end▁of▁sentence｜>\n\n<function_results>\n<result>OUTPUT</result>\n</function_results>\n\n<think>MORE</think>ANSWER\
    <｜end▁of▁sentence｜>"

deepseek v4:
  family: deepseek
  prompt: "<｜Assistant｜><think>"
  thinks: true
  special: ["<｜end▁of▁sentence｜>"]
  response: "PLAN</think>\n\n<｜DSML｜tool_calls>\n<｜DSML｜invoke name=\"tide\">\n\
    <｜DSML｜parameter name=\"port\" string=\"true\">Oban</｜DSML｜parameter>\n\
    <｜DSML｜parameter name=\"days\" string=\"false\">2</｜DSML｜parameter>\n</｜DSML｜invoke>\n</｜DSML｜tool_calls>\
    <｜end▁of▁sentence｜><｜User｜><tool_result>OUTPUT</tool_result><｜Assistant｜><think>MORE</think>ANSWER<｜end▁of▁sentence｜>"

gpt-oss as sampled:
  family: gpt-oss
  prompt: "<|start|>assistant"
  thinks: true
  special: &harmony ["<|start|>", "<|channel|>", "<|constrain|>", "<|message|>", "<|end|>", "<|call|>", "<|return|>"]
  response: "<|channel|>analysis<|message|>PLAN<|end|><|start|>assistant<|channel|>commentary to=functions.tide \
    <|constrain|>json<|message|>{\"port\":\"Oban\",\"days\":2}<|call|><|start|>functions.tide to=assistant\
    <|channel|>commentary<|message|>OUTPUT<|end|><|start|>assistant<|channel|>analysis<|message|>MORE<|end|>\
    <|start|>assistant<|channel|>final<|message|>ANSWER<|return|>"

gpt-oss as its template writes a call:
  family: gpt-oss
  prompt: "<|start|>assistant"
  special: *harmony
  response: " to=functions.tide<|channel|>commentary json<|message|>{\"port\": \"Oban\", \"days\": 2}<|call|>\
    <|start|>functions.tide to=assistant<|channel|>commentary<|message|>OUTPUT<|end|>\
    <|start|>assistant<|channel|>final<|message|>ANSWER<|return|>"

gemma 4:
  family: gemma
  prompt: "<|turn>model\n"
  thinks: true
  special: ["<turn|>"]
  response: "<|channel>thought\nPLAN\n<channel|><|tool_call>call:tide{days:2,port:<|\"|>Oban<|\"|>}<tool_call|>\
    <|tool_response>response:tide{value:<|\"|>OUTPUT<|\"|>}<tool_response|><|channel>thought\nMORE\n<channel|>ANSWER<turn|>\n"

functiongemma:
  family: gemma
  prompt: "<start_of_turn>model\n"
  special: ["<end_of_turn>"]
  response: "<start_function_call>call:tide{days:2,port:<escape>Oban<escape>}<end_function_call>\
    <start_function_response>response:tide{value:<escape>OUTPUT<escape>}<end_function_response>ANSWER<end_of_turn>"

llama json:
  family: llama
  prompt: &llama3 "<|start_header_id|>assistant<|end_header_id|>\n\n"
  special: &llama ["<|start_header_id|>", "<|end_header_id|>", "<|eot_id|>", "<|eom_id|>", "<|python_tag|>"]
  response: "{\"name\": \"tide\", \"parameters\": {\"port\": \"Oban\", \"days\": 2}}<|eot_id|>\
    <|start_header_id|>ipython<|end_header_id|>\n\nOUTPUT<|eot_id|><|start_header_id|>assistant<|end_header_id|>\n\nANSWER<|eot_id|>"

llama python tag:
  family: llama
  prompt: *llama3
  special: *llama
  response: "<|python_tag|>{\"name\": \"tide\", \"parameters\": {\"port\": \"Oban\", \"days\": 2}}<|eom_id|>\
    <|start_header_id|>ipython<|end_header_id|>\n\nOUTPUT<|eot_id|><|start_header_id|>assistant<|end_header_id|>\n\nANSWER<|eot_id|>"

llama function:
  family: llama
  prompt: *llama3
  special: *llama
  response: "<function=tide>{\"port\": \"Oban\", \"days\": 2}</function><|eom_id|>\
    <|start_header_id|>ipython<|end_header_id|>\n\nOUTPUT<|eot_id|><|start_header_id|>assistant<|end_header_id|>\n\nANSWER<|eot_id|>"

llama 4:
  family: llama
  prompt: "<|header_start|>assistant<|header_end|>\n\n"
  special: ["<|header_start|>", "<|header_end|>", "<|eot|>"]
  response: "[tide(port='Oban', days=2)]<|eot|><|header_start|>ipython<|header_end|>\n\nOUTPUT<|eot|>\
    <|header_start|>assistant<|header_end|>\n\nANSWER<|eot|>"

mistral nemo:
  family: mistral
  prompt: "[/INST]"
  special: ["</s>"]
  response: "[TOOL_CALLS][{\"name\": \"tide\", \"arguments\": {\"port\": \"Oban\", \"days\": 2}, \"id\": \"abcdefghi\"}]</s>\
    [TOOL_RESULTS]{\"content\": OUTPUT, \"call_id\": \"abcdefghi\"}[/TOOL_RESULTS]ANSWER</s>"

magistral:
  family: mistral
  prompt: "[/INST]"
  thinks: true
  special: ["</s>"]
  response: "[THINK]PLAN[/THINK][TOOL_CALLS]tide[ARGS]{\"port\": \"Oban\", \"days\": 2}</s>[TOOL_RESULTS]OUTPUT[/TOOL_RESULTS]\
    [THINK]MORE[/THINK]ANSWER</s>"

glm:
  family: glm
  prompt: "<|assistant|>"
  thinks: true
  special: ["<|observation|>", "<|assistant|>", "<|user|>"]
  response: "\n<think>PLAN</think>\n<tool_call>tide\n<arg_key>port</arg_key>\n<arg_value>Oban</arg_value>\n<arg_key>days</arg_key>\n\
    <arg_value>2</arg_value>\n</tool_call><|observation|>\n<tool_response>\nOUTPUT\n</tool_response><|assistant|>\n\
    <think>MORE</think>\nANSWER<|user|>"

kimi:
  family: kimi
  prompt: "<|im_assistant|>assistant<|im_middle|>"
  thinks: true
  special: ["<|im_assistant|>", "<|im_middle|>", "<|im_system|>", "<|im_end|>"]
  response: "<think>PLAN</think><|tool_calls_section_begin|><|tool_call_begin|>functions.tide:0<|tool_call_argument_begin|>\
    {\"port\": \"Oban\", \"days\": 2}<|tool_call_end|><|tool_calls_section_end|><|im_end|><|im_system|>tool<|im_middle|>\
    ## Return of functions.tide:0\nOUTPUT<|im_end|><|im_assistant|>assistant<|im_middle|><think>MORE</think>ANSWER<|im_end|>"

seed:
  family: seed
  prompt: "<seed:bos>assistant\n"
  thinks: true
  special: ["<seed:bos>", "<seed:eos>"]
  response: "<seed:think>PLAN</seed:think>\n<seed:tool_call>\n<function=tide>\n<parameter=port>Oban</parameter>\n\
    <parameter=days>2</parameter>\n</function>\n</seed:tool_call><seed:eos><seed:bos>tool\nOUTPUT<seed:eos>\
    <seed:bos>assistant\n<seed:think>MORE</seed:think>\nANSWER<seed:eos>"

minimax m2:
  family: minimax
  prompt: "]~b]ai\n<think>\n"
  thinks: true
  special: ["]~b]", "[e~["]
  response: "PLAN\n</think>\n\n<minimax:tool_call>\n<invoke name=\"tide\">\n<parameter name=\"port\">Oban</parameter>\n\
    <parameter name=\"days\">2</parameter>\n</invoke>\n</minimax:tool_call>[e~[\n]~b]tool\n<response>OUTPUT</response>[e~[\n\
    ]~b]ai\n<think>\nMORE\n</think>\n\nANSWER[e~[\n"

minimax m1:
  family: minimax
  prompt: "<beginning_of_sentence>ai name=assistant\n"
  special: ["<beginning_of_sentence>", "<end_of_sentence>"]
  response: "<tool_calls>\n{\"name\": \"tide\", \"arguments\": {\"port\": \"Oban\", \"days\": 2}}\n</tool_calls><end_of_sentence>\n\
    <beginning_of_sentence>tool name=tools\ntool result: OUTPUT\n\n<end_of_sentence>\n\
    <beginning_of_sentence>ai name=assistant\nANSWER<end_of_sentence>\n"

cohere:
  family: cohere
  prompt: "<|START_OF_TURN_TOKEN|><|CHATBOT_TOKEN|>"
  thinks: true
  special: ["<|START_OF_TURN_TOKEN|>", "<|END_OF_TURN_TOKEN|>", "<|CHATBOT_TOKEN|>", "<|SYSTEM_TOKEN|>"]
  response: "<|START_THINKING|>PLAN<|END_THINKING|><|START_ACTION|>[\n    \
    {\"tool_call_id\": \"0\", \"tool_name\": \"tide\", \"parameters\": {\"port\": \"Oban\", \"days\": 2}}\n]<|END_ACTION|>\
    <|END_OF_TURN_TOKEN|><|START_OF_TURN_TOKEN|><|SYSTEM_TOKEN|><|START_TOOL_RESULT|>[{\"results\": {\"0\": \"OUTPUT\"}}]\
    <|END_TOOL_RESULT|><|END_OF_TURN_TOKEN|><|START_OF_TURN_TOKEN|><|CHATBOT_TOKEN|><|START_THINKING|>MORE<|END_THINKING|>\
    <|START_RESPONSE|>ANSWER<|END_RESPONSE|><|END_OF_TURN_TOKEN|>"

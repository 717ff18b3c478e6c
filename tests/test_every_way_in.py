"""One response, with thinking, a tool's call and an image, earns one result by every way in."""

import asyncio
import base64
import io
import json
from contextlib import ExitStack
from types import SimpleNamespace

import grpc
import httpx
import pytest
from PIL import Image

import assay
from assay._remote import proto
from assay.integrations import slime, verl
from assay.integrations.trl import reward_function
from helpers import as_lines, from_lines, run_assay, wait_until
from servers import Cluster, Gateway
from stand_in import StandIn

QUESTION = "What is the weather in the city on this flag?"
FIRST_THOUGHT = "The flag is that of Oslo."
LAST_THOUGHT = "The tool has answered."
TOOL_OUTPUT = "sleet, 2 degrees"
ANSWER = "It is cold and wet."
CALL = {"name": "weather", "arguments": {"city": "Oslo"}}
OTHER_CALL = {"name": "weather", "arguments": {"city": "Bergen"}}
ARGUMENTS = json.dumps(CALL["arguments"])
PICTURE = Image.new("RGB", (8, 8), "navy")


def address_of(picture):
    file = io.BytesIO()
    picture.save(file, "png")
    return "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()


def prompt_with(image_part):
    return [{"role": "user", "content": [image_part, {"type": "text", "text": QUESTION}]}]


PROMPT = prompt_with({"type": "image_url", "image_url": {"url": address_of(PICTURE)}})
PILLOW_PROMPT = prompt_with({"type": "image", "image": PICTURE})
MESSAGES = [
    {
        "role": "assistant",
        "reasoning_content": FIRST_THOUGHT,
        "content": "",
        "tool_calls": [{"id": "1", "type": "function", "function": {"name": "weather", "arguments": ARGUMENTS}}],
    },
    {"role": "tool", "tool_call_id": "1", "content": TOOL_OUTPUT},
    {"role": "assistant", "reasoning_content": LAST_THOUGHT, "content": ANSWER},
]

# The same, as Qwen's template writes it out.
TEMPLATED = f"<|im_start|>user\n{QUESTION}<|im_end|>\n<|im_start|>assistant\n"
FLATTENED = (
    f"<think>\n{FIRST_THOUGHT}\n</think>\n\n<tool_call>\n{json.dumps(CALL)}\n</tool_call><|im_end|>\n"
    f"<|im_start|>user\n<tool_response>\n{TOOL_OUTPUT}\n</tool_response><|im_end|>\n"
    f"<|im_start|>assistant\n<think>\n{LAST_THOUGHT}\n</think>\n\n{ANSWER}<|im_end|>"
)

# The same, in OpenAI's Responses API.
INPUT_ITEMS = [
    {
        "role": "user",
        "content": [
            {"type": "input_image", "image_url": address_of(PICTURE)},
            {"type": "input_text", "text": QUESTION},
        ],
    }
]
OUTPUT_ITEMS = [
    {"type": "reasoning", "summary": [{"type": "summary_text", "text": FIRST_THOUGHT}]},
    {"type": "function_call", "call_id": "1", "name": "weather", "arguments": ARGUMENTS},
    {"type": "function_call_output", "call_id": "1", "output": TOOL_OUTPUT},
    {"type": "reasoning", "summary": [{"type": "summary_text", "text": LAST_THOUGHT}]},
    {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": ANSWER}]},
]


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    """A judge, and an engine, a server and a cluster that all ask it."""
    folder = tmp_path_factory.mktemp("ways")
    with ExitStack() as stack:
        judge = stack.enter_context(StandIn(lambda asked: "correct"))
        config = {
            "models": {"judge": {"url": judge.url, "model": "m"}},
            "recipes": {f"{grader}_recipe": {"sum": [grader]} for grader in ("format", "judge")},
        }
        config_file = folder / "assay.yaml"
        config_file.write_text(json.dumps(config))
        variables = {"ASSAY_CONFIG": str(config_file)}
        cluster = stack.enter_context(Cluster(folder))
        cluster.worker("verifier,rm", workers=1, **variables)
        yield SimpleNamespace(
            judge=judge,
            variables=variables,
            client=stack.enter_context(assay.Client(workers=1, config=config)),
            gateway=stack.enter_context(Gateway(folder / "log", "--grpc-port", 0, **variables)),
            queued=cluster.gateway(**variables),
        )


def task(grader, reference):
    return {"grader": grader, "prompt": PROMPT, "response": MESSAGES, "reference": reference}


def post(servers, path, body):
    return httpx.post(servers.gateway.url + path, json=body, timeout=100).raise_for_status()


def by_library(servers, grader, reference):
    return servers.client.score([task(grader, reference)])[0].to_dict()


def by_command_line(servers, grader, reference):
    done = run_assay("score", "-", stdin=as_lines([task(grader, reference)]), **servers.variables)
    return from_lines(done.stdout)[0]


def by_http(servers, grader, reference):
    return servers.gateway.score(task(grader, reference))[0]


def by_stream(servers, grader, reference):
    return post(servers, "/v1/score/stream", {"tasks": [task(grader, reference)]}).json()


def by_job(servers, grader, reference):
    job = post(servers, "/v1/jobs", {"tasks": [task(grader, reference)]}).json()
    return wait_until(lambda: httpx.get(f"{servers.gateway.url}/v1/jobs/{job['id']}/results").json()["results"])[0]


def by_grpc_client(servers, grader, reference):
    with assay.Client(servers.gateway.grpc_url) as client:
        return client.score([task(grader, reference)])[0].to_dict()


def by_grpc_messages(servers, grader, reference):
    typed = {
        "grader": grader,
        "prompt_json": json.dumps(PROMPT),
        "responses": [{"messages_json": json.dumps(MESSAGES), "tokens": 50, "truncated": False}],
        "reference_json": json.dumps(reference),
    }
    with grpc.insecure_channel(servers.gateway.grpc_url.removeprefix("grpc://")) as channel:
        score = channel.unary_unary(f"/{proto.SERVICE}/Score")
        reply = score(proto.messages.ScoreRequest(tasks=[typed]).SerializeToString(), timeout=100)
    return proto.read_result(proto.messages.ScoreResponse.FromString(reply).results[0]).to_dict()


def by_queue(servers, grader, reference):
    return servers.queued.score(task(grader, reference))[0]


def by_recipe(servers, grader, reference):
    result = by_library(servers, f"{grader}_recipe", reference)
    return {"reward": result["reward"], "correct": result["correct"]}


def by_trl(servers, grader, reference):
    function = reward_function(grader, servers.gateway.url)
    columns = {"reference": [reference], "image": [PICTURE]}
    (reward,) = function(prompts=[PILLOW_PROMPT], completions=[MESSAGES], completion_ids=[[0] * 50], **columns)
    return {"reward": reward}


def by_verl(servers, grader, reference):
    call = verl.compute_score(grader, FLATTENED, reference, {"raw_prompt": PILLOW_PROMPT}, url=servers.gateway.url)
    scores = asyncio.run(call)
    assert scores["invalid_task"] == 0
    return {"reward": scores["score"]}


def by_slime_hook(servers, grader, reference):
    media = {"images": [PICTURE], "videos": None}
    sample = SimpleNamespace(prompt=TEMPLATED, response=FLATTENED, label=reference, multimodal_inputs=media)
    reward = asyncio.run(slime.reward(SimpleNamespace(rm_type=grader, rm_url=servers.gateway.url), sample))
    return {"reward": reward, "status": sample.metadata["assay_status"]}


def by_slime_route(servers, grader, reference):
    sample = {"prompt": PROMPT, "response": FLATTENED, "label": reference}
    return {"reward": post(servers, f"/compat/slime/{grader}", sample).json()}


def by_openrlhf(servers, grader, reference):
    query = {"query": [TEMPLATED + FLATTENED], "prompts": [TEMPLATED], "labels": [reference]}
    reply = post(servers, f"/compat/openrlhf/{grader}", query).json()
    assert reply["extra_logs"]["assay_invalid_task"] == 0
    return {"reward": reply["rewards"]}


def by_nemo_gym(servers, grader, reference):
    rollout = {"responses_create_params": {"input": INPUT_ITEMS}, "response": {"output": OUTPUT_ITEMS}}
    reply = post(servers, f"/compat/nemo-gym/{grader}/verify", rollout | {"reference": reference}).json()
    assert reply["mask_sample"] is False
    return {"reward": reply["reward"]}


WAYS_IN = [way for name, way in list(globals().items()) if name.startswith("by_")]
COMPARED = ("status", "reward", "correct", "verdict", "feedback")


def assert_same(given, expected):
    """Compare as much of a result as the way in gives back."""
    fields = [name for name in COMPARED if name in given]
    assert {name: given[name] for name in fields} == {name: expected[name] for name in fields}


@pytest.mark.parametrize("way_in", WAYS_IN)
@pytest.mark.parametrize(("call", "reward"), [(CALL, 1), (OTHER_CALL, 0)], ids=["made", "not made"])
def test_the_tool_call_earns_one_result(servers, way_in, call, reward):
    reference = {"tool_calls": [call]}
    expected = by_library(servers, "format", reference)
    assert expected["reward"] == reward
    assert_same(way_in(servers, "format", reference), expected)


@pytest.mark.parametrize("way_in", WAYS_IN)
def test_the_judge_is_sent_the_image_and_the_tool_turns(servers, way_in):
    expected = by_library(servers, "judge", "Wintry.")
    assert expected["reward"] == 1
    reference = f"Wintry, {way_in.__name__}."  # its own, so that no verdict comes from a cache
    assert_same(way_in(servers, "judge", reference), expected)

    (asked,) = (asked for asked in servers.judge.asked if reference in asked.text)
    transcript = asked.quoted["response"]
    assert transcript.index("weather") < transcript.index(TOOL_OUTPUT) < transcript.index(ANSWER)
    assert "Oslo" in transcript
    assert QUESTION in asked.text
    assert FIRST_THOUGHT not in asked.text
    assert LAST_THOUGHT not in asked.text
    carries_images = way_in is not by_openrlhf
    assert [part["image_url"]["url"] for part in asked.images] == ([address_of(PICTURE)] if carries_images else [])

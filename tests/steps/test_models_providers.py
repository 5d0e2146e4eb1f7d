"""Milepost's requests, against servers that keep to each provider's rules."""

import json
import urllib.error
import urllib.request
from contextlib import ExitStack
from dataclasses import replace

import pytest

from milepost.steps.models import (
    KEY_VARIABLES,
    Function,
    FunctionCall,
    Habits,
    ModelError,
    Prompt,
    cache_rules,
    habits_for,
    load_model,
)
from milepost.steps.models.providers import PROVIDERS
from tests.support.model_server import ModelServer, offered_tools
from tests.support.provider_servers import MODELS, OPENROUTER_COST, ProviderServer
from tests.support.socks_server import SocksServer

KEYS = dict.fromkeys(KEY_VARIABLES, "dummy-key-0123456789")
SONNET, HAIKU, GPT = "anthropic:claude-sonnet-5-5", "anthropic:claude-haiku-4-5", "openai:gpt-6.2-sol"
GEMINI, DEEPSEEK = "gemini:gemini-3.8-flash", "deepseek:deepseek-flash"
ROUTED = "openrouter:anthropic/claude-sonnet-5.5"
TEXT, OK = {"type": "string"}, {"text": "ok"}


def closed(required=(), **fields):
    return {"type": "object", "properties": fields, "required": list(required), "additionalProperties": False}


OPEN_PATCH = {"type": "object", "additionalProperties": {"type": ["string", "null"]}}
SHELL = Function("shell", "Run it.", closed(["command"], command=TEXT, patch=OPEN_PATCH))
FINISH = Function("finish", "End.", closed(["report"], report=TEXT))
ARGUMENTS = {"command": "ls «x»", "patch": {"a": None}}
CALL = {"tool": "shell", "input": ARGUMENTS}
FIXED, TASK = "Follow the rules. " * 1_000, "Do the task. " * 200

every_model = pytest.mark.parametrize("name", MODELS)


def step(number, *parts):
    """The seams are between the parts, and the observation comes last."""
    parts = parts or (TASK,)
    seams = tuple(len("".join(parts[:end])) for end in range(1, len(parts) + 1))
    return Prompt(FIXED, "".join(parts) + f"Observation {number}", functions=(SHELL, FINISH), seams=seams)


@pytest.fixture
def serve(monkeypatch):
    """`openai:` takes loopback for OpenAI's own host, unless the server stands for a gateway."""
    with ExitStack() as stack:

        def serve(name, script, called=None, gateway=False, **options):
            if not gateway:
                monkeypatch.setitem(
                    PROVIDERS, "openai", replace(PROVIDERS["openai"], hosts=r"127\.0\.0\.1:\d+")
                )
            server = stack.enter_context(
                ProviderServer(name, script) if name in MODELS else ModelServer(script)
            )
            return load_model(called or name, f"{server.url}/v1", KEYS, **options), server

        yield serve


def fault_of(model, prompt):
    with pytest.raises(ModelError) as caught:
        model.complete(prompt)
    return caught.value.fault


@every_model
def test_requests_are_accepted_and_hit_the_cache(serve, name):
    model, server = serve(name, [CALL], temperature=0, effort="high", max_output=9_000)
    replies = [model.complete(step(number)) for number in range(4)]
    assert (server.rejections, model.habits) == ([], habits_for(name))
    assert {reply.calls for reply in replies} == {(FunctionCall("shell", json.dumps(ARGUMENTS)),)}
    body = server.requests[0]["body"]
    assert body.get("max_output_tokens", body.get("max_tokens")) == 9_000
    # DeepSeek stores a common prefix only once it has seen it twice.
    first_hit = 2 if name == DEEPSEEK else 1
    assert [reply.usage.cached_tokens for reply in replies[:first_hit]] == [0] * first_hit
    for reply in replies[first_hit:]:
        assert reply.usage.input_tokens < 10 + cache_rules(name).step
        assert 0 < reply.usage.cost_usd <= replies[0].usage.cost_usd
    assert sum(request["step"]["usage"]["written"] for request in server.requests[1:]) == 0


@every_model
def test_a_schema_and_an_image_are_accepted_streamed_or_not(serve, name):
    model, server = serve(name, [OK, {**OK, "plain": True}, {**CALL, "plain": True}])
    prompt = Prompt("Reply in JSON.", "Look.", SHELL.parameters, b"png")
    assert [model.complete(prompt).text, model.complete(prompt).text] == ["ok", "ok"]
    assert json.loads(model.complete(step(1)).calls[0].arguments) == ARGUMENTS
    assert server.rejections == [] and "cG5n" in json.dumps(server.requests[0]["body"])


@every_model
def test_the_cache_rules_are_the_servers(serve, name):
    rules, hits = cache_rules(name), []
    for tokens in (rules.shortest - 2, rules.shortest):
        model, _ = serve(name, [OK])
        hits.append([model.complete(Prompt("abc " * tokens, end)) for end in "xyz"][-1].usage.cached_tokens)
    assert hits == [0, rules.shortest]


@pytest.mark.parametrize("name", [SONNET, GPT, ROUTED])
def test_seams_hit_as_far_as_the_prompt_is_the_same(serve, name):
    model, server = serve(name, [CALL])
    parts = [f"Part {number}. " * 50 for number in range(6)]
    first = model.complete(step(1, *parts[:5], " \n"))
    grown = model.complete(step(2, *parts))
    changed = model.complete(step(3, *parts[:4], "Other. " * 50))
    assert server.rejections == []
    assert grown.usage.cached_tokens == pytest.approx(first.usage.input_tokens, abs=5)
    assert changed.usage.cached_tokens == pytest.approx(grown.usage.cached_tokens - 100, abs=1)


@pytest.mark.parametrize(
    ("name", "choice"),
    [
        (SONNET, {"type": "auto", "disable_parallel_tool_use": True}),
        (HAIKU, {"type": "any", "disable_parallel_tool_use": True}),
        (GPT, "required"),
        (GEMINI, "required"),
        (DEEPSEEK, None),
        (ROUTED, None),
    ],
)
def test_one_call_is_demanded_where_that_is_allowed(serve, name, choice):
    model, server = serve(name, [CALL])
    model.complete(step(1))
    body = server.requests[0]["body"]
    assert body.get("tool_choice") == choice
    assert body.get("parallel_tool_calls") is (False if name in (GPT, ROUTED) else None)


@pytest.mark.parametrize(
    ("name", "schema", "strict"),
    [
        (SONNET, FINISH.parameters, 20),
        (SONNET, closed(a=TEXT, b=TEXT), 12),
        (SONNET, closed(["a"], a={"type": ["string", "null"]}), 16),
        (SONNET, closed(["a"], a={"type": "integer", "minimum": 1}), 0),
        (SONNET, SHELL.parameters, 0),
        (GPT, closed(["a"], a={"anyOf": [{"type": "integer", "minimum": 1}, {"type": "null"}]}), 30),
        (GPT, closed(a=TEXT), 0),
        (GPT, closed(["a"], a={"type": "array", "items": OPEN_PATCH}), 0),
    ],
)
def test_as_many_functions_are_strict_as_may_be(serve, name, schema, strict):
    model, server = serve(name, [OK])
    model.complete(Prompt("fixed", "go", functions=tuple(Function(f"f{n}", "", schema) for n in range(30))))
    tools = server.requests[0]["body"]["tools"]
    assert server.rejections == []
    assert [bool(tool.get("strict")) for tool in tools] == [number < strict for number in range(30)]


@pytest.mark.parametrize("name", [GPT, "openrouter:openai/gpt-6.2-sol"])
def test_openai_is_shown_a_free_form_object_and_leaves_it_open(serve, name):
    model, server = serve(name, [CALL])
    model.complete(step(1))
    shell = offered_tools(server.requests[0]["body"])["shell"]
    assert shell["parameters"]["properties"]["patch"] == OPEN_PATCH | {"properties": {}}
    assert shell["strict"] is False and "properties" not in OPEN_PATCH


@pytest.mark.parametrize("name", [SONNET, GPT])
def test_a_run_calls_functions_within_its_limit_and_stops_at_a_refusal(project, serve, name):
    _, server = serve(
        name, [{"tool": "shell", "input": {"command": "touch r1", "patch": {}}}, {"refuse": True}]
    )
    options = {"agent": "builtin", "model": name, "base_url": f"{server.url}/v1", "max_output": 9_000}
    status = project.run(solo=True, check=["test -f r1"], **options).status()
    assert (server.rejections, len(server.requests), (project.path / "r1").exists()) == ([], 2, True)
    assert (status.exit_status, "It could enable harm" in status.reason) == (5, True)
    body = server.requests[0]["body"]
    assert body.get("max_output_tokens", body.get("max_tokens")) == 9_000
    assert server.requests[1]["step"]["usage"]["cached"] > 0


@pytest.mark.parametrize("name", [SONNET, GPT, GEMINI])
def test_any_name_goes_there_and_back(serve, name):
    names = ["db.get", "db_get", "db/get", "1st", "größe", "x" * 70, "x" * 71]

    def echo(request):
        return {"tool": list(offered_tools(request["body"]))[len(server.requests)], "input": {}}

    model, server = serve(name, echo)
    prompt = Prompt("fixed", "go", functions=tuple(replace(FINISH, name=own) for own in names))
    assert [model.complete(prompt).calls for _ in names] == [(FunctionCall(own, "{}"),) for own in names]


@pytest.mark.parametrize(
    "deltas",
    [
        [(0, "a", "one", '{"n"'), (1, "b", "two", ""), (0, None, None, ": 1}"), (1, None, "", '{"n": 2}')],
        [(None, "", "one", '{"n": 1}'), (None, "", "two", '{"n": 2}')],
        [(0, "a", "one", '{"n"'), (0, "a", "one", ": 1}"), (0, "b", "two", '{"n": 2}')],
    ],
)
def test_several_streamed_calls_stay_apart(serve, deltas):
    calls = [
        {"index": i, "id": id, "function": {"name": name, "arguments": text}} for i, id, name, text in deltas
    ]
    choices = [*({"delta": {"tool_calls": [call]}} for call in calls), {"finish_reason": "stop"}]
    model, _ = serve("gemini:m", [{"events": [{"choices": [choice]} for choice in choices]}])
    assert model.complete(step(1)).calls == (FunctionCall("one", '{"n": 1}'), FunctionCall("two", '{"n": 2}'))


@every_model
def test_a_refusal_is_explained_and_not_sent_again(serve, name):
    model, server = serve(name, [{"refuse": True}])
    reply, refusal = model.complete(step(1)), MODELS[name].refusal
    cause = (
        "cyber: It could enable harm." if "details" in refusal else refusal.get("message") or refusal["stop"]
    )
    assert (reply.ending, len(server.requests)) == ("refused", 1)
    assert cause in reply.text and "I will begin" not in reply.text
    assert reply.usage.cost_usd is not None


def ended(status, **response):
    return {"type": f"response.{status}", "response": response}


@pytest.mark.parametrize(
    ("event", "ending", "text"),
    [
        ({"type": "response.refusal.delta", "delta": "No."}, "refused", "No."),
        (ended("failed", error={"code": "bio_policy", "message": "No."}), "refused", "bio_policy: No."),
        (ended("incomplete", incomplete_details={"reason": "content_filter"}), "refused", "content_filter"),
        (ended("incomplete", incomplete_details={"reason": "max_output_tokens"}), "cut", "half"),
    ],
)
def test_how_a_response_ends(serve, event, ending, text):
    model, _ = serve(GPT, [{"events": [{"type": "response.output_text.delta", "delta": "half"}, event]}])
    reply = model.complete(step(1))
    assert (reply.ending, reply.text) == (ending, text)


@pytest.mark.parametrize(
    ("name", "options", "dropped"),
    [
        (SONNET, {}, ("temperature",)),
        (HAIKU, {"effort": "high"}, ("effort",)),
        (GPT, {}, ("temperature",)),
        (GPT, {"effort": "none"}, ()),
    ],
)
def test_what_a_model_is_known_to_reject_is_named_beforehand(serve, name, options, dropped):
    model, server = serve(name, [CALL], temperature=0, **options)
    assert model.dropped == dropped
    model.complete(step(1))
    assert ("temperature" in server.requests[0]["body"]) is ("temperature" not in dropped)


@pytest.mark.parametrize(
    ("name", "called", "dropped"),
    [
        (SONNET, "anthropic:alias", ("temperature", "tool_choice")),
        (DEEPSEEK, "deepseek:alias", ("tool_choice",)),
        (GPT, "azure:my-deployment", ("temperature",)),
        ("openai:gpt-5.5", "azure:gpt-6-by-name-only", ("temperature", "breakpoints")),
    ],
)
def test_what_an_unknown_model_rejects_is_sent_only_once(serve, name, called, dropped):
    model, server = serve(name, [CALL], called, temperature=0)
    assert model.complete(step(1)).calls
    rejections = len(server.rejections)
    assert model.complete(step(2)).calls
    assert (model.dropped, len(server.rejections)) == (dropped, rejections)


@pytest.mark.parametrize(
    ("name", "limit"), [(GPT, "max_completion_tokens"), ("openai:gpt-5-codex", "max_output_tokens")]
)
def test_behind_a_gateway_the_api_and_the_limit_are_found_out(serve, name, limit):
    model, server = serve(name, [OK], gateway=True, max_output=50)
    assert model.complete(Prompt("fixed", "go", SHELL.parameters)).text == "ok"
    assert (server.requests[-1]["body"][limit], len(server.rejections)) == (50, 1)


def test_an_azure_model_without_responses_gets_chat(serve):
    no = {"status": 400, "message": "This model is not supported by Responses API."}
    model, server = serve(
        "azure:grok", lambda call: no if "responses" in call["path"] else CALL, max_output=50
    )
    assert model.complete(step(1)).calls[0].name == "shell"
    assert server.requests[-1]["body"]["max_completion_tokens"] == 50


def test_a_model_that_takes_no_tools_is_told_of_them_in_words(serve):
    def answer(request):
        if "tools" in request["body"]:
            return {"status": 404, "message": "No endpoints found that support tool use."}
        return {"text": f"```json\n{json.dumps({'name': 'shell', 'arguments': ARGUMENTS})}\n```"}

    model, server = serve("openrouter:maker/small", answer)
    replies = [model.complete(step(1)), model.complete(step(2))]
    assert [json.loads(reply.calls[0].arguments) for reply in replies] == [ARGUMENTS] * 2
    assert (model.dropped, len(server.requests)) == (("tools",), 3)
    assert json.dumps(SHELL.parameters) in server.requests[-1]["body"]["messages"][0]["content"]


def test_a_bad_level_or_limit_is_not_dropped(serve):
    wrong = {
        "status": 400,
        "message": "Invalid value for reasoning.effort: 'hihg'. Supported values are: 'low'",
    }
    for (model, server), flag in [
        (serve(GPT, [wrong], effort="hihg"), "--effort"),
        (serve(HAIKU, [OK], max_output=100_000), "--max-output"),
    ]:
        fault = fault_of(model, step(1))
        assert (fault.kind, flag in fault.message, len(server.requests)) == ("setup", True, 1)


def test_a_model_that_thinks_has_room_to(serve):
    model, server = serve(SONNET, [OK])
    model.complete(step(1))
    assert server.requests[0]["body"]["max_tokens"] == 64_000


def test_openrouter_says_what_a_call_cost(serve):
    model, _ = serve(ROUTED, [OK], "openrouter:maker/unlisted")
    assert (model.priced, model.complete(step(1)).usage.cost_usd) == (True, OPENROUTER_COST)
    counts = {
        "prompt_tokens": 9,
        "completion_tokens": 1,
        "cost": 0.25,
        "cost_details": {"upstream_inference_cost": 5},
    }
    model, _ = serve(
        "openrouter:m", [{"json": {"usage": counts | {"is_byok": own}}} for own in (True, False)]
    )
    assert [model.complete(step(n)).usage.cost_usd for n in (1, 2)] == [5.25, 0.25]


@pytest.mark.parametrize(
    ("name", "url", "habits", "priced"),
    [
        (GPT, "https://eu.api.openai.com/v1", Habits(True, True), True),
        (GPT, "https://mine.openai.azure.com/openai/v1", Habits(True, True), True),
        (GPT, "https://api.openai.com.example.org/v1", Habits(True, False), True),
        ("openai:maker/unlisted", "https://openrouter.ai/api/v1", Habits(False, True), True),
        ("openai:anthropic/claude-opus-5.5", "http://localhost:4000", Habits(True, False), False),
        ("ollama:gpt-oss:20b", None, Habits(True, False), False),
    ],
)
def test_the_server_decides_how_a_model_is_asked_and_the_name_whether_it_thinks(name, url, habits, priced):
    model = load_model(name, url, KEYS)
    assert (replace(model.habits, shortest_cached=0), model.priced) == (habits, priced)


def test_azure_is_found_from_its_resources_address():
    with ProviderServer("azure:gpt-6.2-sol", [OK]) as server:
        env = {
            "AZURE_OPENAI_ENDPOINT": f"{server.url}/",
            "AZURE_OPENAI_API_KEY": "own",
            "OPENAI_API_KEY": "x",
        }
        load_model("azure:gpt-6.2-sol", None, env).complete(step(1))
    [request] = server.requests
    assert (request["path"], request["headers"]["authorization"]) == ("/openai/v1/responses", "Bearer own")


def test_a_local_server_gets_plain_text_and_the_schema(serve):
    model, server = serve("openai:local", [OK], gateway=True)
    prompt = replace(step(1), functions=(), schema=SHELL.parameters)
    model.complete(prompt)
    body = server.requests[0]["body"]
    assert [turn["content"] for turn in body["messages"]] == [prompt.fixed, prompt.changing]
    assert body.keys() == {"model", "messages", "stream", "stream_options", "response_format"}


def test_a_prompt_that_ollama_has_cut_is_an_error(serve):
    counts = [{"input": 100, "cached": 4_000}, {"input": 2_050, "cached": 0}]
    model, _ = serve("ollama:m", [*({**OK, "usage": usage} for usage in counts), {"overflow": True}])
    prompt = Prompt(FIXED, "Go.")
    assert model.complete(prompt).text == "ok"
    for fault in (fault_of(model, prompt), fault_of(model, prompt)):
        assert (fault.kind, "OLLAMA_CONTEXT_LENGTH" in fault.message) == ("setup", True)


def test_deepseeks_default_model_is_shown_images_and_another_says_why_not(serve):
    prompt = Prompt("fixed", "Look.", image=b"png")
    default = load_model(None, None, {"DEEPSEEK_API_KEY": "dummy"}).name
    assert serve(default, [OK])[0].complete(prompt).text == "ok"
    assert "takes no images" in fault_of(serve("deepseek:deepseek-v4-pro", [OK])[0], prompt).message


@pytest.mark.parametrize("name", [SONNET, GPT])
def test_a_socks_proxy_is_used(project, serve, name, monkeypatch):
    model, server = serve(name, [OK])
    with SocksServer(port := server.server_address[1]) as proxy:
        monkeypatch.setenv("ALL_PROXY", f"socks4://{proxy.address}")
        fault = fault_of(model, step(1))
        assert (fault.kind, "socks5://" in fault.message) == ("setup", True)
        monkeypatch.setenv("ALL_PROXY", f"socks5://{proxy.address}")
        assert model.complete(step(1)).text == "ok"
    assert proxy.asked == [("127.0.0.1", port)]


def post(server, api, **body):
    body.setdefault("messages", [{"role": "user", "content": "Hello"}])
    request = urllib.request.Request(f"{server.url}/v1/{api}", json.dumps(body).encode())
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
            return reply.status
    except urllib.error.HTTPError as error:
        return error.code


def tools(schema, count=1, name="f"):
    return [{"name": f"{name}{n}", "input_schema": schema, "strict": True} for n in range(count)]


def marked(mark, count=1, text="Hello"):
    return [{"role": "user", "content": [{"type": "text", "text": text, mark: {}}] * count}]


@pytest.mark.parametrize(
    ("name", "api", "body", "words"),
    [
        (SONNET, "messages", {"temperature": 0}, "temperature"),
        (SONNET, "messages", {"tool_choice": {"type": "any"}}, "tool_choice"),
        (SONNET, "messages", {"tools": tools(FINISH.parameters, name="a.b")}, "pattern"),
        (SONNET, "messages", {"tools": tools(FINISH.parameters) * 2}, "unique"),
        (SONNET, "messages", {"tools": tools(SHELL.parameters)}, "additionalProperties"),
        (SONNET, "messages", {"tools": tools(closed(a={"minimum": 1}))}, "constraints"),
        (SONNET, "messages", {"tools": tools(FINISH.parameters, 21)}, "strict tools"),
        (SONNET, "messages", {"tools": tools(closed(a=TEXT, b=TEXT), 13)}, "optional"),
        (SONNET, "messages", {"tools": tools(closed(a={"anyOf": []}), 17)}, "union"),
        (SONNET, "messages", {"messages": marked("cache_control", 5)}, "maximum of 4"),
        (SONNET, "messages", {"messages": marked("cache_control", text=" ")}, "whitespace"),
        (HAIKU, "messages", {"output_config": {"effort": "low"}}, "effort"),
        (GPT, "chat/completions", {"tools": tools(FINISH.parameters)}, "v1/responses"),
        (GPT, "responses", {"tools": tools(closed(a=TEXT))}, "every key"),
        (GPT, "responses", {"messages": marked("cache_control")}, "cache_control"),
        (GPT, "responses", {"parallel_tool_calls": False}, "only allowed"),
        (GEMINI, "chat/completions", {"prompt_cache_key": "k"}, "Unknown name"),
        (GEMINI, "chat/completions", {"tools": tools(FINISH.parameters, name="1")}, "a letter"),
        (DEEPSEEK, "chat/completions", {"response_format": {"type": "json_schema"}}, "response_format"),
    ],
)
def test_the_servers_reject_what_the_rules_forbid(name, api, body, words):
    with ProviderServer(name, [OK]) as server:
        assert post(server, api, **body) == 400
    assert words in server.rejections[0]


@pytest.mark.parametrize(("name", "api"), [(SONNET, "messages"), (GPT, "chat/completions")])
def test_the_servers_do_not_cache_a_prefix_that_is_only_repeated(name, api):
    with ProviderServer(name, [OK]) as server:
        for text in ("one", "two"):
            post(server, api, messages=[{"role": "user", "content": part} for part in (FIXED, text)])
    usage = server.requests[1]["step"]["usage"]
    assert (usage["cached"], usage["written"] > 0) == (0, name == GPT)

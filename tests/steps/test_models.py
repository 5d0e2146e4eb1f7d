"""Calls to a model over real HTTP, in both protocols."""

import base64
import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from email.utils import formatdate

import pytest

from milepost.core.usage import Usage
from milepost.steps.models import KEY_VARIABLES, Completion, ModelError, Prompt, load_model, price
from tests.support.model_server import ModelServer, user_texts

KEY = "dummy-key-0123456789"
KEYS = dict.fromkeys(KEY_VARIABLES, KEY)
SCHEMA = {"type": "object", "properties": {"patch": {"type": "object"}}}
PROMPT = Prompt("Reply in JSON.", "Step 1", SCHEMA)
OK = {"text": "ok"}
AT_ONCE = {"retry-after": "0"}

both = pytest.mark.parametrize("name", ["openai:scripted", "anthropic:scripted"])


class AbandonedError(Exception):
    pass


@pytest.fixture
def serve():
    with ExitStack() as stack:

        def serve(name, script, env=KEYS, **options):
            server = stack.enter_context(ModelServer(script))
            return load_model(name, f"{server.url}/v1", env, **options), server.requests

        yield serve


def fault_of(model, prompt=PROMPT):
    with pytest.raises(ModelError) as caught:
        model.complete(prompt)
    return caught.value.fault


def formats(requests):
    return [request["body"].get("response_format", {}).get("type") for request in requests]


@both
@pytest.mark.parametrize("plain", [False, True])
def test_a_reply_comes_with_its_tokens_apart(serve, name, plain):
    model, _ = serve(name, [{"text": "Zoë", "plain": plain, "usage": {"input": 7, "cached": 5, "output": 3}}])
    assert model.complete(PROMPT) == Completion("Zoë", Usage(7, 5, 3, None), "complete")
    assert (model.name, model.priced) == (name, False)


def test_a_chat_request(serve):
    model, requests = serve("openai:org/model:8b", [OK], temperature=0, max_output=50, effort="low")
    model.complete(Prompt("fixed", "changing", SCHEMA, b"png"))
    body = requests[0]["body"]
    url = "data:image/png;base64," + base64.b64encode(b"png").decode()
    content = [{"type": "text", "text": "changing"}, {"type": "image_url", "image_url": {"url": url}}]
    assert requests[0]["path"] == "/v1/chat/completions"
    assert requests[0]["headers"]["authorization"] == f"Bearer {KEY}"
    assert body["messages"] == [{"role": "system", "content": "fixed"}, {"role": "user", "content": content}]
    assert body["response_format"]["json_schema"] == {"name": "reply", "schema": SCHEMA, "strict": False}
    assert body["model"] == "org/model:8b"
    assert (body["temperature"], body["max_tokens"], body["reasoning_effort"]) == (0, 50, "low")


def test_a_messages_request(serve):
    model, requests = serve("anthropic:scripted", [OK], temperature=0, max_output=50, effort="low")
    model.complete(Prompt("fixed", "changing", SCHEMA, b"png"))
    body = requests[0]["body"]
    text, image = body["messages"][0]["content"]
    assert (requests[0]["path"], requests[0]["headers"]["x-api-key"]) == ("/v1/messages", KEY)
    assert body["system"] == [{"type": "text", "text": "fixed", "cache_control": {"type": "ephemeral"}}]
    assert (text["text"], base64.b64decode(image["source"]["data"])) == ("changing", b"png")
    assert (body["temperature"], body["max_tokens"], body["output_config"]) == (0, 50, {"effort": "low"})


@both
def test_keys_come_only_from_the_given_environment(serve, name, monkeypatch):
    for variable in (*KEY_VARIABLES, "ANTHROPIC_AUTH_TOKEN", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID"):
        monkeypatch.setenv(variable, KEY)
    model, requests = serve(name, [OK], env={})
    model.complete(PROMPT)
    assert not {"authorization", "x-api-key"} & set(requests[0]["headers"])
    assert KEY not in json.dumps(requests)


@pytest.mark.parametrize(
    ("name", "step", "ending"),
    [
        ("openai:m", {"text": '{"pa', "stop": "length"}, "cut"),
        ("openai:m", {"text": ""}, "complete"),
        ("anthropic:m", {"text": '{"pa', "stop": "max_tokens"}, "cut"),
        ("anthropic:m", {"text": ""}, "complete"),
    ],
)
def test_an_unusable_reply_is_still_counted(serve, name, step, ending):
    model, _ = serve(name, [step, {**step, "plain": True}])
    expected = Completion(step["text"], Usage(100, 40, 10), ending)
    assert [model.complete(PROMPT), model.complete(PROMPT)] == [expected, expected]


def test_a_refusal_in_its_own_field(serve):
    chunks = [{"delta": {"refusal": "No."}}, {"delta": {}, "finish_reason": "stop"}]
    model, _ = serve("openai:gpt-4o", [{"events": [{"choices": [chunk]} for chunk in chunks]}])
    assert model.complete(PROMPT) == Completion("No.", Usage(), "refused")


def test_an_endless_reply_is_cut(serve):
    model, _ = serve("openai:m", [{"events": [{"choices": [{"delta": {"content": "x" * 600_000}}]}] * 3}])
    completion = model.complete(PROMPT)
    assert (completion.ending, len(completion.text)) == ("cut", 1_200_000)


@pytest.mark.parametrize(
    ("counts", "usage"),
    [
        ({"prompt_tokens": 10, "completion_tokens": 2, "prompt_cache_hit_tokens": 6}, Usage(4, 6, 2)),
        ({"prompt_tokens": 10, "completion_tokens": 2, "total_tokens": 42}, Usage(10, 0, 32)),
        ({"prompt_tokens": 0, "completion_tokens": 0}, Usage()),
        (None, Usage()),
    ],
)
def test_other_servers_ways_of_counting(serve, counts, usage):
    model, _ = serve("openai:m", [{"json": {"choices": [{"message": {"content": "ok"}}], "usage": counts}}])
    assert model.complete(PROMPT) == Completion("ok", usage)


def test_each_kind_of_token_has_its_price(serve):
    counts = {"input_tokens": 1000, "cache_creation_input_tokens": 2000, "cache_read_input_tokens": 10_000}
    events = [
        {"type": "message_start", "message": {"usage": {**counts, "output_tokens": 1}}},
        {"type": "content_block_delta", "delta": {"type": "thinking_delta", "thinking": "hm"}},
        {"type": "content_block_delta", "delta": {"type": "text_delta", "text": "ok"}},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 100}},
    ]
    model, _ = serve("anthropic:claude-sonnet-4-5", [{"events": events}])
    cost = pytest.approx((1000 * 3 + 2000 * 3.75 + 10_000 * 0.3 + 100 * 15) / 1e6)
    assert model.complete(PROMPT) == Completion("ok", Usage(3000, 10_000, 100, cost))
    assert price("openai:gpt-4o", Usage(1000, 2000, 100)) == pytest.approx((2500 + 2500 + 1000) / 1e6)
    assert price("openai:gpt-4o", Usage()) is None
    assert price("ollama:gpt-4o", Usage(1, 1, 1)) is None


@pytest.mark.parametrize("name", ["gemini:m", "deepseek:m"])
def test_json_mode_where_our_schema_is_not_allowed(serve, name):
    model, requests = serve(name, [OK])
    model.complete(PROMPT)
    model.complete(Prompt("fixed", "changing"))
    assert formats(requests) == ["json_object", None]


@pytest.mark.parametrize("refusal", [{"status": 400}, {"status": 500, "message": "bad response_format"}])
def test_a_refused_format_is_not_asked_for_again(serve, refusal):
    model, requests = serve("openai:m", lambda call: refusal if "response_format" in call["body"] else OK)
    assert [model.complete(PROMPT).text, model.complete(PROMPT).text] == ["ok", "ok"]
    assert formats(requests) == ["json_schema", "json_object", None, None]


def test_a_request_that_is_bad_anyway_does_not_cost_the_schema(serve):
    model, requests = serve("openai:m", [{"status": 400}] * 3 + [OK])
    assert fault_of(model).kind == "crash"
    model.complete(PROMPT)
    assert formats(requests)[-1] == "json_schema"


def test_refused_stream_options_are_dropped_alone(serve):
    model, requests = serve("openai:m", [{"status": 422, "message": "unknown field stream_options"}, OK])
    model.complete(Prompt("fixed", "changing"))
    model.complete(PROMPT)
    assert ["stream_options" in request["body"] for request in requests] == [True, False, False]
    assert formats(requests)[-1] == "json_schema"


@both
@pytest.mark.parametrize(
    ("step", "kind", "calls"),
    [
        ({"status": 401}, "login", 1),
        ({"status": 400, "message": "API key not valid."}, "login", 1),
        ({"status": 402}, "billing", 1),
        ({"status": 429, "error": {"code": "insufficient_quota"}}, "billing", 1),
        ({"status": 400, "message": "Your credit balance is too low"}, "billing", 1),
        ({"overflow": True}, "overflow", 1),
        ({"status": 400, "error": {"type": "exceed_context_size_error"}}, "overflow", 1),
        ({"status": 404}, "setup", 1),
        ({"json": "<html>Welcome</html>"}, "crash", 1),
        ({"status": 429, "headers": AT_ONCE}, "overload", 4),
        ({"status": 529, "headers": {"retry-after-ms": "1"}}, "overload", 4),
    ],
)
def test_faults(serve, name, step, kind, calls):
    model, requests = serve(name, [step])
    assert (fault_of(model).kind, len(requests)) == (kind, calls)


@pytest.mark.parametrize("form", ["seconds", "date", "body"])
def test_a_long_wait_is_a_quota(serve, form):
    start = time.time()
    step = {
        "seconds": {"headers": {"retry-after": "3600"}},
        "date": {"headers": {"retry-after": formatdate(start + 3601, usegmt=True)}},
        "body": {"error": {"details": [{"retryDelay": "3600s"}]}},
    }[form]
    model, requests = serve("openai:m", [{"status": 429, **step}])
    fault = fault_of(model)
    assert (fault.kind, len(requests)) == ("quota", 1)
    assert start + 3600 <= fault.retry_at <= time.time() + 3601


@both
def test_an_error_never_holds_the_key(serve, name):
    model, _ = serve(name, [{"status": 401, "message": f"Incorrect key: {KEY}"}])
    with pytest.raises(ModelError, match=r"Incorrect key: \[key\](.|\n)*_API_KEY") as caught:
        model.complete(PROMPT)
    assert KEY not in str(caught.value)
    assert caught.value.__context__ is None


@both
@pytest.mark.parametrize(
    "step",
    [
        {"text": "half", "then": "drop"},
        {"events": []},
        {"events": [{"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}]},
        {"json": {"error": {"message": "upstream failed"}}},
    ],
)
def test_a_broken_reply_is_asked_for_again(serve, name, step, monkeypatch):
    monkeypatch.setattr("milepost.steps.models.client.FIRST_PAUSE", 0)
    model, _ = serve(name, [step, OK])
    assert model.complete(PROMPT).text == "ok"


@both
@pytest.mark.parametrize(
    ("step", "limit"),
    [
        ({"hang": True}, "silence"),
        ({"text": "half", "then": "stall"}, "silence"),
        ({"hang": True}, "timeout"),
    ],
)
def test_a_stall_ends(serve, name, step, limit, monkeypatch):
    monkeypatch.setattr("milepost.steps.models.client.FIRST_PAUSE", 0)
    model, _ = serve(name, [step], **{limit: 0.05})
    assert fault_of(model).kind == "timeout"


@both
@pytest.mark.parametrize("step", [{"hang": True}, {"status": 429, "headers": {"retry-after": "50"}}])
def test_a_tick_abandons_the_wait(serve, name, step):
    model, requests = serve(name, [step, OK])
    ticks = []

    def tick():
        ticks.extend(requests[:1])
        if len(ticks) > 2:
            raise AbandonedError

    with pytest.raises(AbandonedError):
        model.complete(PROMPT, tick)
    assert len(requests) == 1


@both
def test_calls_from_many_threads_get_their_own_replies(serve, name):
    model, _ = serve(name, lambda request: {"text": user_texts(request["body"])[0]})
    texts = [f"step {number}" for number in range(8)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda text: model.complete(Prompt("fixed", text)).text, texts)) == texts


def test_the_base_url_may_come_from_the_environment():
    with ModelServer([OK]) as server:
        model = load_model("anthropic:m", None, {"ANTHROPIC_BASE_URL": server.url})
        assert model.complete(Prompt("", "half a pair: \ud83d")).text == "ok"

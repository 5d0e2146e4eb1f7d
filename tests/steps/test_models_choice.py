"""Naming a model, and getting one without naming it."""

import json
import subprocess
import sys

import pytest

from milepost.core.errors import InputError
from milepost.steps.models import DEFAULT_KEYS, KEY_VARIABLES, load_model
from tests.support.model_server import ModelServer

KEY = "dummy-key-0123456789"
LOCAL = "http://127.0.0.1:1/v1"


@pytest.mark.parametrize("variable", DEFAULT_KEYS)
def test_each_key_has_a_default_model_with_a_known_price(variable):
    model = load_model(None, None, {variable: KEY})
    assert model.name.startswith(variable.split("_")[0].lower().replace("google", "gemini") + ":")
    assert model.priced


def test_with_several_keys_a_base_url_gets_the_openai_one():
    env = dict.fromkeys(KEY_VARIABLES, KEY)
    assert load_model(None, None, env).name.startswith("anthropic:")
    assert load_model(None, LOCAL, env).name.startswith("openai:")


@pytest.mark.parametrize(
    ("name", "base_url", "env", "message"),
    [
        (None, None, {"OPENAI_API_KEY": " "}, "has no model"),
        ("sonnet", None, {}, "not PROVIDER:NAME"),
        ("openai:", LOCAL, {}, "not PROVIDER:NAME"),
        ("deepseek:m", None, {"OPENAI_API_KEY": KEY}, "Set DEEPSEEK_API_KEY"),
        (None, None, {"AZURE_OPENAI_API_KEY": KEY}, "has no model"),
        ("azure:m", None, {"AZURE_OPENAI_API_KEY": KEY}, "Set AZURE_OPENAI_ENDPOINT"),
        ("openai:m", "localhost:8080", {}, "not an HTTP URL"),
        ("openai:m", "http://localhost:port", {}, "not an HTTP URL"),
        ("openai:m", LOCAL, {"OPENAI_API_KEY": f"{KEY}\nmore"}, "OPENAI_API_KEY holds a character"),
    ],
)
def test_bad_input(name, base_url, env, message):
    with pytest.raises(InputError, match=message) as caught:
        load_model(name, base_url, env)
    assert KEY not in str(caught.value)


def test_loading_a_model_imports_no_sdk():
    code = "import sys, milepost.steps.models as m; m.load_model('ollama:m', None, {}); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"openai", "anthropic", "genai_prices"} & set(modules)


def test_with_no_agent_and_no_key_the_error_offers_both(project):
    error = project.cli("run", "Create r1", expect=2).stderr
    assert "npm install" in error
    assert "OPENAI_API_KEY" in error


def test_with_only_a_key_a_run_takes_the_built_in_agent_and_says_so(project, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    actions = [
        {"tool": "shell", "args": {"command": "touch r1"}},
        {"tool": "finish", "args": {"report": "Created."}},
    ]
    script = [{"text": json.dumps({"reasoning": "", "patch": {}, "action": action})} for action in actions]
    with ModelServer(script) as server:
        result = project.cli("run", "Create r1", "--solo", "--check", "test -f r1", "--base-url", server.url)
    model = server.requests[0]["body"]["model"]
    assert f"the built-in agent is used with openai:{model}," in result.stdout + result.stderr
    assert server.requests[0]["headers"]["authorization"] == f"Bearer {KEY}"

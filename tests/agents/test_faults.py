"""One provider's error has one meaning, whichever agent meets it."""

import json

import pytest

from milepost.agents import faults
from milepost.agents.codex_events import _fault as codex_fault
from milepost.steps.models.failures import diagnose


class ApiError(Exception):
    def __init__(self, status, message):
        self.status_code, self.body = status, json.dumps({"error": {"message": message}})


@pytest.mark.parametrize(
    ("status", "message", "kind"),
    [
        (400, "the request exceeds the available context size, try increasing it", "overflow"),
        (400, "You have reached your specified API usage limits.", "billing"),
        (429, "insufficient_quota", "billing"),
        (429, "Rate limit reached for this API key", "overload"),
        (400, "API key not valid", "login"),
        (400, "Unknown parameter", "crash"),
        (400, "response_format is not supported with this model", "crash"),
        (429, "You exceeded your current quota, please check your plan and billing details.", "billing"),
        (429, "You exceeded your current quota, please check your plan. Please retry in 34.2s.", "overload"),
        (429, "You exceeded your current quota. quotaId: RequestsPerDayPerModel retryDelay: 9s", "quota"),
        (400, "The model `gpt-9.9` does not exist", "setup"),
        (400, "Your prompt was flagged as potentially violating our usage policy.", "refusal"),
        (404, "Not Found", "setup"),
    ],
)
def test_every_agent_reads_an_error_alike(status, message, kind):
    assert diagnose(ApiError(status, message)).kind == kind
    assert codex_fault(f"unexpected status {status}: {message}").kind == kind
    assert faults.provider_fault("opencode", message, remedy="", status=status).kind == kind

"""What a failed request means. The two SDKs' errors have the same shape, so neither is imported."""

import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz

from milepost.agents.faults import kind_of
from milepost.core.roles import FaultKind
from milepost.steps.models.wire import Endpoint, ServerError

LONGEST_WAIT = 60.0
"""A server that asks for a longer wait has a quota, and waiting for that is the run's business."""

TIMEOUTS = {"TimeoutError", "APITimeoutError", "TimeoutException"}
LOST = {"APIConnectionError", "TransportError", "APIError", ServerError.__name__}

_LONGER_CONTEXT = "Start Ollama with a longer context: OLLAMA_CONTEXT_LENGTH=32768 ollama serve"
# Errors that only another setting cures.
_SETTINGS = {
    r"unusable proxy": "Start it with http://, https://, socks5:// or socks5h://.",
    r"max_(output_|completion_)?tokens": "Give --max-output a number that this model allows.",
    r"effort": "Give --effort a level that this model has.",
}


@dataclass(frozen=True)
class Failure:
    kind: FaultKind
    text: str
    status: int | None = None
    wait: float | None = None
    """The seconds that the server asked us to wait."""


def check_proxies() -> None:
    """The SDKs fail on such a proxy too, even if it is not to be used, but leave a traceback behind."""
    from urllib.request import getproxies

    proxies = getproxies()
    for kind in ("http", "https", "all") if proxies.get("no") != "*" else ():
        if re.match(r"(?!(https?|socks5h?):)\w+://", proxies.get(kind, ""), re.IGNORECASE):
            raise ValueError(f"{kind.upper()}_PROXY names an unusable proxy.")


def diagnose(error: Exception) -> Failure:
    status: int | None = getattr(error, "status_code", None)
    text = _text(error, status)
    response = getattr(error, "response", None)
    wait = _wait(response.headers, text) if response is not None else None
    kind = _kind(error, status, text)
    if kind == "overload" and wait is not None and wait > LONGEST_WAIT:
        kind = "quota"
    return Failure(kind, text, status, wait)


def remedy(failure: Failure, endpoint: Endpoint) -> tuple[FaultKind, str]:
    """The kind of fault to report, and what the person can do about it."""
    kind = failure.kind
    if kind == "overflow" and endpoint.provider.cuts_prompts:
        return "setup", _LONGER_CONTEXT
    for wording, advice in _SETTINGS.items() if kind == "crash" else ():
        if re.search(wording, failure.text, re.IGNORECASE):
            return "setup", advice
    if kind == "login" and endpoint.key_variables:
        return kind, f"Check the key in {' or '.join(endpoint.key_variables)}."
    if failure.status == 404:
        return kind, "Check the model's name, and the base URL, which for most servers ends in /v1."
    if failure.status is None and kind in ("overload", "timeout", "crash"):
        return kind, "Check the base URL, any proxy, and that the server is running."
    return kind, ""


def _text(error: Exception, status: int | None) -> str:
    if body := getattr(error, "body", None):
        return f"HTTP {status}: {body}" if status else str(body)
    cause = f" {error.__cause__}" if error.__cause__ else ""
    return f"{error}{cause}" or type(error).__name__


def _kind(error: Exception, status: int | None, text: str) -> FaultKind:
    if status and status >= 300:
        return kind_of(text, status)
    # In mid-stream, the errors of the SDKs' HTTP library come through unwrapped.
    families = {family.__name__ for family in type(error).__mro__}
    if families & TIMEOUTS:
        return "timeout"
    kind = kind_of(text, status)
    return "overload" if kind == "crash" and families & LOST else kind


def _wait(headers: Mapping[str, str], text: str) -> float | None:
    number = r"\d{1,9}(?:\.\d+)?"
    for header, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(number, headers.get(header, "")):
            return float(headers[header]) * unit
    if date := parsedate_tz(headers.get("retry-after", "")):
        return max(0, mktime_tz(date) - time.time())
    in_body = re.search(rf"retryDelay\W+({number})s", text)  # Gemini's way.
    return float(in_body[1]) if in_body else None

"""What a provider's error means, whichever agent passes it on."""

import re

from milepost.core.roles import Fault, FaultKind
from milepost.core.text import clip

MESSAGE_LIMIT = 2000

# Words outrank the status, since 400 and 429 each stand for several of these: an empty account is a 429 at
# OpenAI and a 400 at Anthropic. The first match decides.
_WORDINGS: list[tuple[FaultKind, str]] = [
    (
        "refusal",
        r"\b(content_filter|cyber_policy|bio_policy|\w+_policy_violation)\b|content management policy"
        r"|violat\w+ our usage polic|(input|prompt|content|request) was flagged",
    ),
    # Gemini words its rate limits as OpenAI words an empty account.
    ("quota", r"quotaId\W+\w*PerDay"),
    ("overload", r"retry in [\d.]+m?s|retryDelay|gemini-api/docs/rate-limits"),
    ("quota", r"hit your usage limit"),  # Codex goes on to offer an upgrade.
    (
        "billing",
        r"insufficient[_ ](quota|balance|credits)|credit balance|current quota|billing error|^quota exceeded"
        r"|out of credits|spend cap|upgrade to plus|specified (\w+ )?API usage limits",
    ),
    ("quota", r"usage[_ ]limit|usage exceeded"),
    (
        "overflow",
        r"context[_ ]?(length|overflow)|exceed_context_size|prompt is too long|ran out of room"
        r"|exceeds? (the )?(available )?context|input token count .* exceeds",
    ),
    (
        "setup",
        r"model_not_found|\bmodel\b.{0,80}\b(does not exist|not found)|(unknown|invalid) model"
        r"|model is not supported",
    ),
    (
        "login",
        r"api[ _-]?key|unauthori[sz]ed|authenticat|ProviderAuthError|^missing environment variable"
        r"|could not be refreshed|(log|sign) in again",
    ),
    (
        "overload",
        r"rate[_ ]limit|overloaded|high demand|at capacity|(cannot|unable to) connect|timed out"
        r"|connection (error|refused|failed)|stream disconnected",
    ),
]
# Claude Code's names for errors, and for the reasons why a session ended.
_CODES: dict[FaultKind, str] = {
    "login": "authentication_failed cloud_credential_error oauth_org_not_allowed verification_required",
    "billing": "billing_error account_on_hold",
    "setup": "model_not_found",
    "quota": "five_hour_line_reached",
    "overload": "rate_limit overloaded server_error",
    "overflow": "prompt_too_long blocking_limit rapid_refill_breaker",
    "refusal": "refusal",
    "budget": "budget_exhausted",
}
# What a CLI prints when it refuses its own command line or settings, as another version of it may.
_REFUSED_START = re.compile(
    r"error: (unknown option|unexpected argument|option .* is invalid|invalid value|unknown configuration)"
    r"|error loading config|failed to (load|parse|read) .*config",
    re.IGNORECASE,
)
_STATUS = re.compile(r"(?:^|\b(?:status|HTTP|error):? )([45]\d\d)\b", re.IGNORECASE)


def kind_of(text: str, status: int | None = None) -> FaultKind:
    """`text` must come from an error event, never from a tool's output. It may hold the HTTP status."""
    if status is None and (found := _STATUS.search(text)):
        status = int(found[1])
    by_status = status_kind(status)
    named = next((kind for kind, words in _WORDINGS if re.search(words, text, re.IGNORECASE)), by_status)
    # A rate limit's message may mention the key that it applies to, and a refused key is never just busy.
    return by_status if {named, by_status} == {"login", "overload"} else named


def code_kind(code: str | None) -> FaultKind | None:
    return next((kind for kind, codes in _CODES.items() if code in codes.split()), None)


def at_start(ending: Fault, tested_version: str) -> Fault:
    """For a CLI that printed no event: a refusal to start will only be repeated."""
    if ending.kind == "crash" and _REFUSED_START.search(ending.message):
        return fault("setup", f"{ending.message}\nMilepost is tested with version {tested_version}.")
    return ending


def status_kind(status: int | None) -> FaultKind:
    if status in (401, 403):
        return "login"
    if status == 402:
        return "billing"
    if status == 404:
        return "setup"
    if status == 413:
        return "overflow"
    return "overload" if status and (status in (408, 429) or status >= 500) else "crash"


def fault(kind: FaultKind, message: str, retry_at: float | None = None) -> Fault:
    """Half surrogate pairs are replaced, since they cannot be stored."""
    return Fault(kind, clip(message, MESSAGE_LIMIT).encode(errors="replace").decode(), retry_at)


def provider_fault(
    name: str, message: str, *, remedy: str, status: int | None = None, detail: str = ""
) -> Fault:
    """`remedy` is for a refused login."""
    kind = kind_of(f"{message} {detail}", status)
    return fault(kind, f"{name}: {message.rstrip('.')}" + (f". {remedy}" if kind == "login" else ""))

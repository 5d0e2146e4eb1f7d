"""Talking with Claude Code over its event stream: activity, prompts, usage, and the result or fault."""

import json
from dataclasses import replace
from typing import Any

from msgspec import Struct, field

from milepost.agents import claude_permissions, faults, launch, tool_calls
from milepost.agents.claude_usage import Meter, ModelUsage, Tokens, Totals
from milepost.agents.narrator import Narrator
from milepost.agents.protocol import Reply, Request
from milepost.core.roles import Fault, FaultKind
from milepost.core.usage import Usage

# Claude Code retries a bad login for three minutes. The first retry is useful: it may refresh a token.
_LOGIN_ATTEMPTS = 2
_AT_THE_START, _SO_FAR = "usage at the start", "usage so far"
_STRUCTURED_OUTPUT = "StructuredOutput"


class _Block(Struct):
    type: str
    id: str = ""
    name: str = ""
    input: dict[str, Any] = {}
    text: str = ""
    tool_use_id: str = ""
    is_error: bool | None = None


class _Message(Struct):
    id: str = ""
    content: list[_Block] | str = ""
    usage: Tokens | None = None


class _RateLimit(Struct, rename="camel"):
    status: str = ""
    resets_at: float | None = None
    is_using_overage: bool = False


class _Denial(Struct):
    tool_name: str = ""
    tool_use_id: str = ""
    tool_input: dict[str, Any] = {}


class _UsageReport(Struct):
    session: Totals | None = None


class _Response(Struct):
    request_id: str = ""
    response: _UsageReport = field(default_factory=_UsageReport)


class _Event(Struct, rename={"model_usage": "modelUsage", "key_source": "apiKeySource"}):
    type: str
    subtype: str = ""
    session_id: str = ""
    key_source: str | None = None
    message: _Message | str | None = None
    tool_use_id: str = ""
    request_id: str = ""
    request: claude_permissions.Prompt | None = None
    response: _Response | None = None
    error: str | None = None
    error_status: int | None = None
    attempt: int = 0
    rate_limit_info: _RateLimit | None = None
    result: str | None = None
    structured_output: Any = None
    is_error: bool = False
    errors: list[str] = []
    stop_reason: str | None = None
    terminal_reason: str | None = None
    startup_failure_reason: str | None = None
    api_error_status: int | None = None
    total_cost_usd: float | None = None
    usage: Tokens | None = None
    model_usage: dict[str, ModelUsage] = {}
    permission_denials: list[_Denial] = []


class Session:
    def __init__(self, request: Request, is_covered: bool = False) -> None:
        self._request, self._meter = request, Meter(is_covered)
        self._narrator = Narrator(request, in_turn=True)
        self._outbox: list[str] = []
        self.id = ""
        self._has_key = True
        self._calls: dict[str, str] = {}
        self._denials: list[str] = []
        self._error: str | None = None
        self._retry: _Event | None = None
        self._rate_limit = _RateLimit()
        self._result: _Event | None = None

    @property
    def lost_its_context(self) -> bool:
        return self._result is not None and self._result.startup_failure_reason == "resume_target_not_found"

    def opening(self, prompt: str, goes_on: bool) -> str:
        """Without `client_composed`, a leading /word runs as a command and each @path pulls in that file."""
        message = {"role": "user", "content": [{"type": "text", "text": launch.valid(prompt)}]}
        task = _line({"type": "user", "message": message, "client_composed": True})
        return _usage_question(_AT_THE_START) * goes_on + task

    def more_input(self) -> str:
        text, self._outbox = "".join(self._outbox), []
        return text + _usage_question(_SO_FAR) * self._meter.is_due()

    def read(self, line: bytes) -> bool:
        """Return True once there is nothing more to wait for."""
        match event := launch.parse_event(line, _Event):
            case _Event(type="assistant", message=_Message() as message):
                self._error, self._retry = event.error, None
                self._read_message(message)
            case _Event(type="user" | "tool_progress", message=message):
                self._meter.note_change()
                for block in _blocks(message):
                    self._narrator.end(block.tool_use_id, failed=bool(block.is_error))
            case _Event(type="system", subtype="init"):
                self.id, self._has_key = event.session_id, event.key_source != "none"
            case _Event(type="system", subtype="permission_denied") if event.tool_use_id in self._calls:
                self._denials.append(self._calls[event.tool_use_id])
            case _Event(type="system", subtype="api_retry"):
                self._retry = event
                self._narrator.wait(f"waiting for the provider ({event.error_status or 'no connection'})")
                is_lasting = faults.code_kind(event.error) in ("login", "billing", "setup")
                return is_lasting and event.attempt >= _LOGIN_ATTEMPTS
            case _Event(type="rate_limit_event", rate_limit_info=_RateLimit() as limit):
                self._rate_limit = limit  # Only subscribers get these.
                self._meter.is_covered = not (self._has_key or limit.is_using_overage)
            case _Event(type="control_request", request=claude_permissions.Prompt() as prompt):
                self._answer(event.request_id, prompt)
            case _Event(type="control_response", response=_Response() as said) if said.response.session:
                take = self._meter.start_from if said.request_id == _AT_THE_START else self._meter.read
                take(said.response.session.usage())
            case _Event(type="result"):
                self._result = event
                self._meter.read(Totals(event.total_cost_usd, event.model_usage).usage(event.usage))
                self._denials += [
                    tool_calls.describe(x.tool_name, x.tool_input) for x in event.permission_denials
                ]
                return True
        return False

    def so_far(self) -> Reply | None:
        return None if self._result else self._with_record(Reply())

    def reply(self, otherwise: Fault) -> Reply:
        """`otherwise` is the fault if the events explain nothing."""
        result, retry = self._result, self._retry
        if result and result.is_error:
            return self._with_record(Reply(fault=self._result_fault(result)))
        if result:
            structured = result.structured_output
            text = (result.result or "") if structured is None else json.dumps(structured, ensure_ascii=False)
            return self._with_record(launch.delivered("claude", text, Usage()))
        if retry:
            kind = faults.code_kind(retry.error) or faults.status_kind(retry.error_status or 503)
            text = f"the provider kept failing: {retry.error} ({retry.error_status or 'no connection'})"
            return self._with_record(Reply(usage=Usage(0, 0, 0, 0.0), fault=self._fault(kind, text)))
        return self._with_record(Reply(fault=otherwise))

    def _with_record(self, reply: Reply) -> Reply:
        reply = replace(reply, usage=self._meter.usage(reply.usage), notional_usd=self._meter.notional_usd)
        return tool_calls.explain_denials("claude", reply, self._denials)

    def _read_message(self, message: _Message) -> None:
        if message.usage:
            self._meter.count_call(message.id, message.usage)
        for block in _blocks(message):
            if block.type == "text":
                self._narrator.say(block.text)
            elif block.type == "tool_use" and block.name != _STRUCTURED_OUTPUT:
                self._calls[block.id] = tool_calls.describe(block.name, block.input)
                self._narrator.begin(
                    block.id, tool_calls.kind_of(block.name, block.input), self._calls[block.id]
                )

    def _answer(self, request_id: str, prompt: claude_permissions.Prompt) -> None:
        response: dict[str, object] = {"subtype": "error", "error": "Nobody is here to answer."}
        if prompt.subtype == "can_use_tool":
            answer = claude_permissions.answer(prompt, self._request)
            response = {"subtype": "success", "response": answer}
            if answer["behavior"] == "deny":
                self._denials.append(tool_calls.describe(prompt.tool_name, prompt.input))
        self._outbox.append(
            _line({"type": "control_response", "response": response | {"request_id": request_id}})
        )

    def _result_fault(self, result: _Event) -> Fault:
        text = result.result or "; ".join(result.errors) or result.subtype
        codes = (result.stop_reason, result.terminal_reason, self._error)
        kind = next(filter(None, map(faults.code_kind, codes)), None)
        kind = kind or faults.kind_of(text, result.api_error_status)
        return self._fault("setup" if kind == "crash" and result.startup_failure_reason else kind, text)

    def _fault(self, kind: FaultKind, text: str) -> Fault:
        limit = self._rate_limit
        if kind in ("overload", "quota") and limit.status == "rejected" and not limit.is_using_overage:
            return faults.fault("quota", f"claude: {text}", limit.resets_at)
        return faults.fault(kind, f"claude: {text.rstrip('.')}")


def _blocks(message: _Message | str | None) -> list[_Block]:
    return message.content if isinstance(message, _Message) and isinstance(message.content, list) else []


def _usage_question(name: str) -> str:
    request = {"subtype": "get_usage", "skip_behaviors": True}
    return _line({"type": "control_request", "request_id": name, "request": request})


def _line(event: dict[str, object]) -> str:
    return json.dumps(event) + "\n"

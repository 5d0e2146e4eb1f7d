"""A scripted stand-in for a hosted model, on loopback, for driving real agent CLIs.

It answers Anthropic Messages, OpenAI Responses and Chat Completions, streamed or not.

    with ModelServer([{"shell": "echo hi"}, {"text": "done"}]) as server:
        ...                  # point a CLI at server.url (OpenAI styles: + "/v1")
        server.requests      # every model call: path, headers, body, step

A script is a list of steps. Each call takes the next one, and the last repeats for ever. It may instead
be a function from request to step; `user_texts`, `tool_results` and `offered_tools` read a request's body.

    {"text": "..."}                     end the turn with this text
    {"shell": "ls"}                     call whichever shell tool is offered
    {"tool": "Write", "input": {...}}   call a tool by name (a string input makes a free-form call)
    {"status": 429}                     an HTTP error; optional: "message", "headers", "error" (more fields)
    {"overflow": True}                  that API's context-overflow error
    {"hang": True}                      no answer while the server lives
    {"json": {...}}                     exactly this body, with status 200
    {"events": [...]}                   exactly this stream

Any step may add "usage": {"input", "cached", "written", "output", "cost"}. "input" excludes "cached" and
includes "written", and is converted to each API's own convention. A text step may add "plain": True (JSON,
though a stream was asked for), "stop" (the reason for ending, in the words of Messages or Chat Completions),
"details" (Messages' `stop_details`), or "then": "stall" or "drop" (in place of the stream's end).
"""

import json
import threading
import time
import uuid
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

USAGE = {"input": 100, "cached": 40, "written": 0, "output": 10}
SHELL_TOOLS = {  # tool name -> the argument that holds the command line
    "Bash": "command",
    "bash": "command",
    "exec_command": "cmd",
    "shell_command": "command",
    "exec": "command",
}
ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    429: "rate_limit_error",
    529: "overloaded_error",
}


def new_id(prefix):
    return f"{prefix}_{uuid.uuid4().hex[:16]}"


def offered_tools(body):
    """Map each tool name in a request to its definition, in any of the APIs."""
    pending = list(body.get("tools") or [])
    if isinstance(body.get("input"), list):
        for item in body["input"]:
            pending += item.get("tools") or []
    found = {}
    for tool in pending:  # grows while we walk it: namespaces nest their tools
        tool = tool.get("function", tool)
        if tool.get("type") == "namespace":
            pending += tool.get("tools") or []
        else:
            found[tool.get("name") or tool.get("type")] = tool
    return found


def conversation(body):
    return body.get("messages") or body.get("input") or []


def user_texts(body):
    """Each piece of text sent in the user's name. CLIs add their own around the prompt."""
    texts = []
    for message in conversation(body):
        if message.get("role") == "user":
            content = message["content"]
            texts += [content] if isinstance(content, str) else [p["text"] for p in content if "text" in p]
    return texts


def tool_results(body):
    """The result of each tool call so far, as JSON text."""
    results = []
    for message in conversation(body):
        if message.get("role") == "tool" or message.get("type", "").endswith("call_output"):
            results.append(message.get("output", message.get("content")))
        elif isinstance(message.get("content"), list):
            results += [part["content"] for part in message["content"] if part["type"] == "tool_result"]
    return [json.dumps(result) for result in results]


def resolve_shell(step, tools):
    """Turn a {"shell": ...} step into a call to the shell tool on offer."""
    for name, key in SHELL_TOOLS.items():
        if name not in tools:
            continue
        if tools[name].get("type") == "custom":  # Codex "code mode": JavaScript
            args = json.dumps({"cmd": step["shell"]})
            return {**step, "tool": name, "input": f"text(await tools.exec_command({args}))"}
        schema = tools[name].get("input_schema") or tools[name].get("parameters") or {}
        args = {key: step["shell"]}
        if "description" in schema.get("required", []):
            args["description"] = "scripted command"
        return {**step, "tool": name, "input": args}
    return {"text": "model_server: no shell tool was offered"}


# Each renderer returns (plain JSON reply, list of SSE events).


def render_messages(step, model, usage):
    if "tool" in step:
        block = {"type": "tool_use", "id": new_id("toolu"), "name": step["tool"], "input": step["input"]}
        empty = {**block, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step["input"])}
    else:
        block = {"type": "text", "text": step["text"]}
        empty = {**block, "text": ""}
        delta = {"type": "text_delta", "text": step["text"]}
    stop = {"stop_reason": "tool_use" if "tool" in step else "end_turn", "stop_sequence": None}
    stop["stop_reason"] = step.get("stop", stop["stop_reason"])
    if "details" in step:
        stop["stop_details"] = step["details"]
    counts = {
        "input_tokens": usage["input"] - usage["written"],
        "cache_read_input_tokens": usage["cached"],
        "cache_creation_input_tokens": usage["written"],
        "output_tokens": usage["output"],
    }
    head = {"id": new_id("msg"), "type": "message", "role": "assistant", "model": model}
    start = {**head, "content": [], "stop_reason": None, "usage": {**counts, "output_tokens": 1}}
    return {**head, **stop, "content": [block], "usage": counts}, [
        {"type": "message_start", "message": start},
        {"type": "content_block_start", "index": 0, "content_block": empty},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": counts},
        {"type": "message_stop"},
    ]


def render_responses(step, model, usage):
    head = {"id": new_id("resp"), "object": "response", "created_at": int(time.time()), "model": model}
    if "tool" in step:
        item = {"id": new_id("fc"), "call_id": new_id("call"), "name": step["tool"]}
        if "namespace" in step:
            item["namespace"] = step["namespace"]
        if isinstance(step["input"], str):
            item.update(type="custom_tool_call", input=step["input"])
        else:
            item.update(type="function_call", arguments=json.dumps(step["input"]))
        empty, deltas = dict(item), []
    else:
        part = {"type": "output_text", "text": step["text"], "annotations": []}
        item = {"id": new_id("msg"), "type": "message", "role": "assistant", "content": [part]}
        empty = {**item, "content": []}
        where = {"item_id": item["id"], "output_index": 0, "content_index": 0}
        deltas = [{"type": "response.output_text.delta", **where, "delta": step["text"]}]
    item["status"] = "completed"
    prompt = usage["input"] + usage["cached"]
    counts = {
        "input_tokens": prompt,
        "input_tokens_details": {"cached_tokens": usage["cached"], "cache_write_tokens": usage["written"]},
        "output_tokens": usage["output"],
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": prompt + usage["output"],
    }
    reply = {**head, "status": "completed", "output": [item], "usage": counts}
    return reply, [
        {"type": "response.created", "response": {**head, "status": "in_progress", "output": []}},
        {"type": "response.output_item.added", "output_index": 0, "item": empty},
        *deltas,
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": reply},
    ]


def render_chat(step, model, usage):
    if "tool" in step:
        function = {"name": step["tool"], "arguments": json.dumps(step["input"])}
        call = {"index": 0, "id": new_id("call"), "type": "function", "function": function}
        message, finish = {"role": "assistant", "content": None, "tool_calls": [call]}, "tool_calls"
    else:
        message, finish = {"role": "assistant", "content": step["text"]}, step.get("stop", "stop")
    prompt = usage["input"] + usage["cached"]
    counts = {
        "prompt_tokens": prompt,
        "prompt_tokens_details": {"cached_tokens": usage["cached"], "cache_write_tokens": usage["written"]},
        "completion_tokens": usage["output"],
        "total_tokens": prompt + usage["output"],
    }
    if "cost" in usage:
        counts["cost"] = usage["cost"]
    head = {"id": new_id("chatcmpl"), "created": int(time.time()), "model": model}
    chunk = {**head, "object": "chat.completion.chunk"}
    choice = {"index": 0, "message": message, "finish_reason": finish}
    return {**head, "object": "chat.completion", "choices": [choice], "usage": counts}, [
        {**chunk, "choices": [{"index": 0, "delta": message, "finish_reason": None}]},
        {**chunk, "choices": [{"index": 0, "delta": {}, "finish_reason": finish}], "usage": counts},
    ]


RENDERERS = {"messages": render_messages, "responses": render_responses, "completions": render_chat}


def render_error(step, api):
    """Return (HTTP status, JSON body) for an error step."""
    status = step.get("status", 400)
    error = {
        "type": ERROR_TYPES.get(status, "api_error"),
        "message": step.get("message", f"scripted error {status}"),
        **step.get("error", {}),
    }
    if step.get("overflow") and api == "messages":
        error["message"] = "prompt is too long: 250000 tokens > 200000 maximum"
    elif step.get("overflow"):
        error["message"] = "This model's maximum context length is 200000 tokens."
        error["code"] = "context_length_exceeded"
    return status, {"type": "error", "error": error} if api == "messages" else {"error": error}


def render_events(api, events):
    if api == "completions":
        return "".join(f"data: {json.dumps(e)}\n\n" for e in events)
    return "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True  # Headers and body are two writes, which would cost each call 40 ms.

    def log_message(self, *args):
        pass

    def send(self, status, payload, content_type="application/json", headers=None):
        data = (payload if isinstance(payload, str) else json.dumps(payload)).encode()
        self.send_response(status)
        for key, value in {
            "content-type": content_type,
            "content-length": len(data),
            **(headers or {}),
        }.items():
            self.send_header(key, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data)

    def send_events(self, api, events):
        end = "data: [DONE]\n\n" if api == "completions" else ""
        self.send(200, render_events(api, events) + end, "text/event-stream")

    def send_unfinished(self, api, events, then):
        text = render_events(api, events[: len(events) // 2])
        self.send(200, text, "text/event-stream", {"content-length": len(text) + 1})
        self.close_connection = True
        if then == "stall":
            self.server.closing.wait()

    def handle(self):
        with suppress(ConnectionError):  # the CLI exited or gave up waiting
            super().handle()

    def answer(self):
        raw = self.rfile.read(int(self.headers.get("content-length") or 0))
        try:
            body = json.loads(raw)
        except ValueError:
            body = {}
        api = self.path.split("?")[0].rsplit("/", 1)[-1]
        if api == "count_tokens":
            return self.send(200, {"input_tokens": len(raw) // 4})
        if self.command != "POST" or api not in RENDERERS:
            return self.send(404, {"error": {"message": "not scripted"}})
        headers = {key.lower(): value for key, value in self.headers.items()}
        step = self.server.take_step({"path": self.path, "headers": headers, "body": body})
        if step.get("hang"):
            return self.server.closing.wait()
        if "status" in step or step.get("overflow"):
            status, error = render_error(step, api)
            if step.get("overflow") and api == "responses" and body.get("stream"):
                failed = {"id": new_id("resp"), "status": "failed", **error}
                return self.send_events(api, [{"type": "response.failed", "response": failed}])
            return self.send(status, error, headers=step.get("headers"))
        return self.send_reply(api, body, step)

    def send_reply(self, api, body, step):
        if "json" in step:
            return self.send(200, step["json"])
        if "events" in step:
            return self.send_events(api, step["events"])
        if "shell" in step:
            step = resolve_shell(step, offered_tools(body))
        reply, events = RENDERERS[api](
            step, body.get("model", "scripted"), {**USAGE, **step.get("usage", {})}
        )
        if "then" in step:
            return self.send_unfinished(api, events, step["then"])
        streamed = body.get("stream") and not step.get("plain")
        return self.send_events(api, events) if streamed else self.send(200, reply)

    do_GET = do_HEAD = do_POST = answer


class ModelServer(ThreadingHTTPServer):
    """With `side_text`, a call that offers no tools (a title, a summary) gets that text and takes no step."""

    def __init__(self, script, side_text=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.script, self.side_text = script, side_text
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.requests = []
        self.closing = threading.Event()
        self._lock = threading.Lock()

    def take_step(self, request):
        if self.side_text is not None and not offered_tools(request["body"]):
            return {"text": self.side_text}
        with self._lock:
            if callable(self.script):
                step = self.script(request)
            else:
                step = self.script[min(len(self.requests), len(self.script) - 1)]
            self.requests.append({**request, "step": step})
            return step

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exc):
        self.closing.set()
        self.shutdown()
        self.server_close()

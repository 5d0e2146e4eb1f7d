"""The two forms of a step's reply: a JSON object as text, and a call in the provider's own way."""

from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec import Struct, structs

from milepost.core.extraction import parse_reply
from milepost.core.replies import ReplyError
from milepost.core.text import clip, listing, one_line
from milepost.core.working_state import MAX_DEPTH, too_deep
from milepost.steps import shapes
from milepost.steps.models import Completion, Function, FunctionCall, Habits
from milepost.steps.shapes import Schema
from milepost.steps.skill import Skill
from milepost.steps.tools import Action, Tool, compact

_CUT = "it was cut off at the output limit. Be brief, and write long text in parts"
_FLAG: Schema = {"type": "boolean"}
_EXAMPLE_LIMIT = 400


class StepReply(Struct, frozen=True, forbid_unknown_fields=True):
    """Unknown keys are refused: a patch under a wrong name would be lost without a word."""

    action: Action
    reasoning: str | None = None
    patch: dict[str, Any] | None = None
    overwrite: bool | None = None


class Form:
    """How a session's model is asked to reply. Whichever form it then takes is read."""

    def __init__(self, skill: Skill, tools: Mapping[str, Tool], habits: Habits) -> None:
        self.habits, self._tools = habits, tools
        self._patch = shapes.of_patch(skill.schema, skill.read_only)
        self._arguments = {name: shapes.embeddable(tool.shape) for name, tool in tools.items()}
        self.functions = tuple(map(self._function, tools.values())) if habits.calls_functions else ()
        self.size = len(compact(self.functions)) if self.functions else 0
        """The characters that it adds to every prompt."""
        self.schema = None if habits.calls_functions else self._schema()

    @property
    def request(self) -> str:
        if self.functions:
            return "Call one tool in each reply, with any changes to the state as its `patch`."
        reasoning = "" if self.habits.thinks else '"reasoning":"...",'
        action = '"action":{"tool":"NAME","args":{...}}'
        return f'Reply with one JSON object:\n{{{reasoning}"patch":{{...}},{action}}}'

    @property
    def patch_example(self) -> str:
        return f"A patch has this form, in which every key is optional: {_short(shapes.example(self._patch))}"

    def read(self, completion: Completion) -> StepReply:
        """Raises ReplyError, which says what to change."""
        if completion.ending == "cut":
            raise ReplyError(_CUT)
        reply = self._called(completion) if completion.calls else self._written(completion.text)
        name, args = reply.action.tool, reply.action.args
        if too_deep(reply.patch, MAX_DEPTH) or too_deep(args, MAX_DEPTH):
            raise ReplyError(f"it is nested more than {MAX_DEPTH} levels deep")
        if name not in self._tools:
            known = listing(list(self._tools), 30)
            raise ReplyError(f"there is no tool {one_line(name)}. Use one of {known}")
        if problem := self._tools[name].violation(args):
            raise ReplyError(f"the args of {name} are wrong {problem}. {self._example(name)}")
        return reply

    def _written(self, text: str) -> StepReply:
        try:
            return parse_reply(text, StepReply, keep_nulls=True)
        except ReplyError as error:
            problem = "it calls no tool, and text alone reaches nobody" if self.functions else error
            raise ReplyError(f"{problem}. {self._example(next(iter(self._tools)))}") from None

    def _called(self, completion: Completion) -> StepReply:
        call, *others = completion.calls
        if others:
            raise ReplyError(f"it has {len(completion.calls)} calls, so none was run. Send only the first")
        try:
            reply = msgspec.convert(self._as_written(call), StepReply)
        except (msgspec.MsgspecError, UnicodeError, RecursionError) as error:
            advice = f". {self._example(call.name)}" if call.name in self._tools else ""
            raise ReplyError(f"its arguments do not have the required form: {error}{advice}") from None
        return structs.replace(reply, reasoning=completion.text.strip() or None)

    def _as_written(self, call: FunctionCall) -> dict[str, Any]:
        args = msgspec.json.decode(call.arguments.strip() or "{}", type=dict[str, Any])
        beside: dict[str, Any] = {key: args.pop(key) for key in ("patch", "overwrite") if key in args}
        if call.name in self._tools and self._nests(call.name) and list(args) == ["args"]:
            args = args["args"]
        return {**beside, "action": {"tool": call.name, "args": args}}

    def _nests(self, name: str) -> bool:
        """Whether the tool's own arguments could be taken for ours, and so go in an object of their own."""
        shape = self._arguments[name]
        return "properties" not in shape or bool({"patch", "overwrite"} & set(shape["properties"]))

    def _function(self, tool: Tool) -> Function:
        own = self._arguments[tool.name]
        shape = shapes.closed({"args": own}) if self._nests(tool.name) else own
        fields = shape["properties"] | {"patch": self._patch, "overwrite": _FLAG}
        return Function(tool.name, tool.description, shape | {"type": "object", "properties": fields})

    def _schema(self) -> Schema:
        actions = [
            shapes.closed({"tool": {"type": "string", "enum": [name]}, "args": _for_grammar(arguments)})
            for name, arguments in self._arguments.items()
        ]
        reasoning = {} if self.habits.thinks else {"reasoning": {"type": "string"}}
        required = {**reasoning, "patch": self._patch, "action": {"anyOf": actions}}
        return shapes.closed(required, overwrite=_FLAG)

    def _example(self, name: str) -> str:
        args = shapes.example({"type": "object", "required": []} | self._arguments[name])
        if self.functions:
            return f"For example, call {name} with {_short({'args': args} if self._nests(name) else args)}"
        return f"For example: {_short({'patch': {}, 'action': {'tool': name, 'args': args}})}"


def _for_grammar(arguments: Schema) -> Schema:
    return arguments if "properties" in arguments else shapes.OPEN_OBJECT | arguments


def _short(value: object) -> str:
    return clip(compact(value), _EXAMPLE_LIMIT)

"""A step's prompt. What changes least comes first, so that providers can cache it."""

from collections.abc import Iterable, Sequence
from typing import Any

from milepost.core.text import clip
from milepost.steps import shapes
from milepost.steps.history import Step
from milepost.steps.models import Habits
from milepost.steps.replies import Form
from milepost.steps.skill import Skill
from milepost.steps.tools import Tool, compact

ACTION_LIMIT = 1_500
REPEATED = "This repeats an earlier action, with the same result. Do something else, or you will be stopped."

_MEMORY = "You see only the state and the latest observation, so save what you will need."
_MERGING = (
    "The patch merges into the state, key by key at any depth: omitted keys stay, null deletes a key, "
    "a list is replaced whole. Send only changes."
)
_CHARS_PER_TOKEN = (5, 4)
"""The range for text like ours, since no provider's tokenizer is at hand."""
_EXAMPLES = """\
Examples of patches, for a made-up state that has nothing to do with your task:
{"todo":["invite","book a room"],"guests":{"g1":"coming","g2":"unsure"},"room":{"floor":2,"seats":8}}

To add an entry, send only that entry. The other guests stay.
{"guests":{"g3":"coming"}}

To change a value, send only that value, however deep it lies. The floor stays.
{"room":{"seats":12}}

To delete an entry, set it to null. An empty string would keep the entry.
{"guests":{"g2":null}}

To rename an entry or move a value, delete the old key and set the new one in the same patch.
{"guests":{"g1":null,"g4":"coming"}}

A list is replaced whole, so send all of what it is to hold. This takes out the first item.
{"todo":["book a room"]}

Several changes go in one patch.
{"todo":[],"guests":{"g2":"coming"},"room":{"floor":3}}

When nothing has changed, send an empty patch or none.
{}

Mistakes to avoid:
- Sending the whole state again. It is slow, and one miscopied value replaces a right one.
- Setting a whole object to null in order to change one entry. That deletes every entry.
- Keys that the state's schema does not have. The reply is refused, and its action is not run.
- Recording an outcome before you have seen it. Note what you are trying, and its result in the next step.
- Keeping a fact that has been corrected beside its correction. Replace it.
- Shortening a name, a number or a path. Keep each exactly, since you will not see it again."""
_UNKNOWN = (
    "The outcome is unknown: you were interrupted, so it may have run in full, in part or not at all. "
    "Its patch was kept. Check before you repeat it."
)


def fixed(skill: Skill, tools: Iterable[Tool], task: str, form: Form) -> str:
    rules = [f"{_MEMORY} {form.request}", _MERGING]
    if skill.schema:
        rules.append(f"State schema: {compact(skill.schema)}")
    if skill.read_only:
        rules.append(f"Read-only: {', '.join(skill.read_only)}")
    if not form.functions:
        rules += ["Tools:", *map(_signature, tools)]
    parts = [skill.instructions.strip(), task and f"<task>\n{task.strip()}\n</task>", "\n".join(rules)]
    text = "\n\n".join(filter(None, parts))
    return f"{text}\n\n{_EXAMPLES}" if _examples_pay(len(text) + form.size, form.habits) else text


def _examples_pay(chars: int, habits: Habits) -> bool:
    """A prefix that is just too short to be cached costs many times as much as a longer one that is."""
    fewest, most = (chars / ratio for ratio in _CHARS_PER_TOKEN)
    return fewest < habits.shortest_cached <= most + len(_EXAMPLES) / _CHARS_PER_TOKEN[-1]


def changing(state: str, last: Step | None, observation: str, notices: Sequence[str], limit: int) -> str:
    lines = [f"State: {state}"]
    if last:
        lines.append(f"Last action: {clip(compact(last.action), ACTION_LIMIT)}")
        if last.result != "":
            lines.append(
                f"Result: {_UNKNOWN if last.result is None else last.brief or clip(last.result, limit)}"
            )
    if observation:
        lines.append(f"Observation: {clip(observation, limit)}")
    return "\n".join([*lines, *(f"Notice: {notice}" for notice in notices if notice)])


def refused(refusals: Sequence[str]) -> str:
    """No two attempts get the same prompt, since that tends to bring the same reply."""
    if not refusals:
        return ""
    times = refusals.count(refusals[-1])
    again = f" That has happened {times} times now, so reply differently." if times > 1 else ""
    return f"{refusals[-1]} No part of that reply took effect, not even its patch.{again}"


def _signature(tool: Tool) -> str:
    schema = shapes.embeddable(tool.parameters)
    parameters = ", ".join(
        f"{name}{'' if name in schema.get('required', ()) else '?'}{_kind(field)}"
        for name, field in schema.get("properties", {}).items()
    )
    return f"{tool.name}({parameters}) {tool.description}".rstrip()


def _kind(schema: Any) -> str:
    """Nothing for text, a word for another plain type, and otherwise the schema."""
    if isinstance(schema, dict):
        schema = {key: value for key, value in schema.items() if key != "default"}
        if list(schema) == ["type"]:
            return "" if schema["type"] == "string" else f": {schema['type']}"
    return f": {compact(schema)}"

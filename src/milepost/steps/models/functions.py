"""Functions on the wire: under names that every provider allows, or in words for a model that takes none."""

import json
import re
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import asdict, replace
from typing import Any

from milepost.steps.models.protocol import Completion, Function, FunctionCall, Prompt

_LONGEST_NAME = 64
_IN_WORDS = (
    'To call a function, reply with one JSON object and nothing else: {"name": NAME, "arguments": {...}}\n'
    "The functions are:"
)
_CALL = {
    "type": "object",
    "properties": {"name": {"type": "string"}, "arguments": {"type": "object"}},
    "required": ["name", "arguments"],
}


def by_wire_name(functions: Sequence[Function]) -> dict[str, Function]:
    """A name that is allowed as it stands is never given to another function."""
    taken = {function.name for function in functions}
    found = {}
    for function in functions:
        stem = re.sub(r"^(?![A-Za-z_])|[^\w-]", "_", function.name, flags=re.ASCII)
        name, number = stem[:_LONGEST_NAME], 1
        while name != function.name and name in taken:
            number += 1
            name = f"{stem[: _LONGEST_NAME - len(str(number)) - 1]}_{number}"
        taken.add(name)
        found[name] = function
    return found


def for_openai(function: Function) -> Function:
    """OpenAI hides an object that has no `properties` from the model, which then never fills it."""
    parameters = deepcopy(function.parameters)
    for part in subschemas(parameters):
        if isinstance(part, dict) and "object" in part.get("type", ()):
            part.setdefault("properties", {})
    return replace(function, parameters=parameters)


def subschemas(schema: Any) -> Iterator[Any]:
    """The schema and all within it."""
    yield schema
    if isinstance(schema, dict):
        parts = [part for key in ("properties", "$defs") for part in schema.get(key, {}).values()]
        parts += [part for key in ("anyOf", "oneOf", "allOf") for part in schema.get(key, ())]
        parts += [schema["items"]] if "items" in schema else []
        parts += [others] if isinstance(others := schema.get("additionalProperties"), dict) else []
        for part in parts:
            yield from subschemas(part)


def in_words(prompt: Prompt) -> Prompt:
    listed = (json.dumps(asdict(function), ensure_ascii=False) for function in prompt.functions)
    return replace(
        prompt, fixed="\n".join([prompt.fixed, "", _IN_WORDS, *listed]), functions=(), schema=_CALL
    )


def from_words(completion: Completion) -> Completion:
    """Text that is no call is left for the caller to judge."""
    text = completion.text
    try:
        call, _ = json.JSONDecoder().raw_decode(text[text.index("{") :])
    except (ValueError, RecursionError):
        return completion
    match call:
        case {"name": str(name), "arguments": dict(arguments)} if completion.ending == "complete":
            return replace(completion, text="", calls=(FunctionCall(name, json.dumps(arguments)),))
    return completion

"""Which functions an API can hold to their schemas. No schema is changed to fit, since null has a meaning."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from milepost.steps.models.functions import subschemas
from milepost.steps.models.protocol import Function
from milepost.steps.models.providers import Api

_ANNOTATIONS = {"title", "description"}
_SHAPE = {"type", "properties", "required", "additionalProperties", "items", "anyOf", "enum", "const"}


@dataclass(frozen=True)
class _Rules:
    keywords: set[str]
    most: dict[str, int]
    """In all the strict functions of a request together."""


_ANTHROPIC = _Rules({"default"}, {"functions": 20, "optional": 24, "unions": 16})
_OPENAI = _Rules({"minimum", "maximum", "minItems", "maxItems"}, {"optional": 0})


def strict_names(functions: Sequence[Function], api: Api) -> frozenset[str]:
    """Earlier functions come first where not all fit."""
    rules = _ANTHROPIC if api == "messages" else _OPENAI
    names, used = set(), Counter[str]()
    for function in functions:
        parts = list(subschemas(function.parameters))
        if all(_allowed(part, rules) for part in parts):
            total = sum(map(_weight, parts), used + Counter(functions=1))
            if all(total[what] <= most for what, most in rules.most.items()):
                names.add(function.name)
                used = total
    return frozenset(names)


def _allowed(schema: Any, rules: _Rules) -> bool:
    if not isinstance(schema, dict) or schema.keys() - _ANNOTATIONS - _SHAPE - rules.keywords:
        return False
    if "anyOf" in schema:
        return schema.keys() & _SHAPE == {"anyOf"}
    types = schema.get("type", ())  # A name, or a list of names.
    if "object" in types:
        return schema.get("additionalProperties") is False and "properties" in schema
    return "items" in schema if "array" in types else bool(types)


def _weight(schema: dict[str, Any]) -> Counter[str]:
    optional = schema.get("properties", {}).keys() - set(schema.get("required", ()))
    return Counter(optional=len(optional), unions=int("anyOf" in schema or isinstance(schema["type"], list)))

"""JSON Schemas for holding a model's output to a shape.

A shape may allow more than its source does, since every reply is validated. It must never allow less.
"""

from collections.abc import Sequence
from typing import Any

Schema = dict[str, Any]

OPEN_OBJECT: Schema = {"type": "object", "additionalProperties": True}
_ABOUT_THE_DOCUMENT = ("$defs", "definitions", "$schema", "$id", "title")
_NAMED_PARTS = ("properties", "patternProperties")
_DATA = ("const", "enum", "default", "examples")
_SAMPLES = {"string": "...", "integer": 1, "number": 1, "boolean": True, "array": []}


def closed(required: Schema, **optional: Schema) -> Schema:
    return {
        "type": "object",
        "properties": required | optional,
        "required": list(required),
        "additionalProperties": False,
    }


def embeddable(schema: Schema) -> Schema:
    """References start at the root of a schema, so inside another they would dangle. They are written out."""

    def written_out(part: Any, entered: tuple[str, ...]) -> Any:
        if isinstance(part, list):
            return [written_out(item, entered) for item in part]
        if not isinstance(part, dict):
            return part
        if isinstance(reference := part.get("$ref"), str):
            target = {} if reference in entered else _target(schema, reference)
            return written_out(target, (*entered, reference))
        result = {}
        for key, value in part.items():
            if key in _NAMED_PARTS:
                result[key] = {name: written_out(field, entered) for name, field in value.items()}
            elif key not in _ABOUT_THE_DOCUMENT:
                result[key] = value if key in _DATA else written_out(value, entered)
        return result

    whole: Schema = written_out(schema, ())
    return whole


def _target(root: Schema, reference: str) -> Any:
    """Anything at all, for a reference that is no plain path."""
    start, *path = reference.split("/")
    part: Any = root if start == "#" else {}
    for key in path:
        part = part.get(key, {}) if isinstance(part, dict) else {}
    return part


def of_patch(state: Schema | None, read_only: Sequence[str] = ()) -> Schema:
    """Every merge patch that leads from one valid state to another, and little else."""
    return _of_object(embeddable(state or {}), read_only)


def _of_object(schema: Schema, read_only: Sequence[str]) -> Schema:
    others = True if "patternProperties" in schema else schema.get("additionalProperties", True)
    fields = {}
    for name, field in schema.get("properties", {}).items():
        if name not in read_only or others is not False:
            below = [path.removeprefix(f"{name}.") for path in read_only if path.startswith(f"{name}.")]
            patch = _of_value(field, below)
            fields[name] = patch if name in schema.get("required", ()) else _or_null(patch)
    # Always spelt out, since llama.cpp takes a missing one for false.
    others = others if isinstance(others, bool) else _or_null(_of_value(others, ())) or True
    return {"type": "object", **({"properties": fields} if fields else {}), "additionalProperties": others}


def _of_value(schema: Any, read_only: Sequence[str]) -> Schema:
    """Only an object is merged. Any other value is sent whole, and so keeps its own schema."""
    if not isinstance(schema, dict):
        return {}
    kind = schema.get("type", "object" if {"properties", "additionalProperties"} & set(schema) else None)
    if isinstance(kind, list):
        return {"anyOf": [_of_value(schema | {"type": one}, read_only) for one in kind]}
    if kind == "object":
        return _of_object(schema, read_only)
    if kind:
        return {key: value for key, value in schema.items() if key not in ("description", "default")}
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        patches = [_of_value(choice, read_only) for choice in choices]
        # A change from one kind of object to another deletes keys that the new kind does not know.
        objects = [patch for patch in patches if patch.get("type") == "object" or "anyOf" in patch]
        return {"anyOf": [*patches, OPEN_OBJECT] if objects[1:] else patches}
    values = schema.get("enum", [schema["const"]] if "const" in schema else [{}])
    return {} if any(isinstance(value, dict) for value in values) else {"enum": values}


def _or_null(schema: Schema) -> Schema:
    if not schema:
        return schema
    if list(schema) == ["type"] and schema["type"] != "null":
        return {"type": [schema["type"], "null"]}
    return {"anyOf": [schema, {"type": "null"}]}


def example(schema: Any) -> Any:
    """A small value that shows the shape."""
    if not isinstance(schema, dict):
        return _SAMPLES["string"]
    if schema.get("enum"):
        return schema["enum"][0]
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return example(choices[0])
    kind = schema.get("type", "string")
    kind = kind[0] if isinstance(kind, list) else kind
    if kind == "array" and "items" in schema:
        return [example(schema["items"])]
    if kind != "object":
        return _SAMPLES.get(kind)
    fields: Schema = schema.get("properties", {})
    if not fields and schema.get("additionalProperties"):
        return {"KEY": example(schema["additionalProperties"])}
    return {name: example(fields.get(name)) for name in schema.get("required", list(fields))}

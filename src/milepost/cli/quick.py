"""The plain forms of `status` and `goto`, answered without the cost of the full parser."""

import sys
from types import ModuleType

_OPERANDS = {"status": 0, "goto": 1}


def answer(arguments: list[str]) -> int | None:
    """None leaves everything else, and every usage error, to the full parser."""
    if not arguments or arguments[0] not in _OPERANDS:
        return None
    values: dict[str, str] = {}
    operands = []
    words = iter(word for word in arguments[1:] if word != "--json")
    for word in words:
        if word in ("--run", "--workspace"):
            values[word] = next(words, "-")
        else:
            operands.append(word)
    if len(operands) != _OPERANDS[arguments[0]] or any(
        word.startswith("-") for word in (*operands, *values.values())
    ):
        return None
    workspace, run, as_json = values.get("--workspace"), values.get("--run"), "--json" in arguments
    if not operands:
        return show_status(workspace, run, as_json)
    import_leanly()
    from milepost.cli.commands.guided import move

    return move(workspace, run, operands[0], as_json)


def import_leanly() -> None:
    """msgspec and pathlib, without what they would load for nothing. `typing_extensions` takes 23 ms, for
    types that we do not use. The other two are a twentieth of a `goto`, and few commands need them."""
    stand_ins = {"typing_extensions": None} | {name: _LoadedOnUse(name) for name in ("textwrap", "ipaddress")}
    absent = {name: stand_in for name, stand_in in stand_ins.items() if name not in sys.modules}
    sys.modules.update(absent)  # type: ignore[arg-type]
    try:
        import pathlib  # noqa: F401

        import msgspec  # noqa: F401
    finally:
        for name in absent:
            sys.modules.pop(name, None)


class _LoadedOnUse(ModuleType):
    def __getattr__(self, attribute: str) -> object:
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]
        return getattr(__import__(self.__name__), attribute)


def show_status(workspace: str | None, run: str | None, as_json: bool) -> int:
    """Straight from the journal's head, with the standard library alone."""
    from milepost.store.heads import Head, calling_session, choose_run, choose_workspace
    from milepost.store.places import is_remote

    folder = choose_run(choose_workspace(workspace), run)
    if is_remote(folder):
        from milepost.cli.commands.remote import show_remote_status

        return show_remote_status(folder, as_json)
    head = Head(folder)
    print(head.view if as_json else head.briefing())
    if not as_json:
        head.mark_shown(calling_session())
    return 0

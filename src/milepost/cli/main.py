"""The entry point. Agents call `status` all the time, so it is answered before anything heavy loads."""

import gc
import io
import os
import sys

from milepost.cli import quick
from milepost.core.errors import MachineError, MilepostError


def program() -> int:
    """The `milepost` command. Collecting garbage while modules load and unload is a tenth of a `goto`."""
    gc.set_threshold(100_000)  # More objects than `run` makes as it loads.
    try:
        return main()
    finally:
        gc.freeze()


def main(argv: list[str] | None = None) -> int:
    arguments = sys.argv[1:] if argv is None else argv
    if sys.platform == "win32":
        sys.stderr.write(
            "milepost: native Windows is not supported. Use WSL: https://learn.microsoft.com/windows/wsl/install\n"
        )
        return 2
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        status = _dispatch(arguments)
        sys.stdout.flush()
    except MilepostError as error:
        return _fail(error)
    except BrokenPipeError:  # As in `milepost log | head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except OSError as error:
        return _fail(MachineError(str(error)))
    except KeyboardInterrupt:
        return 130
    return status


def _dispatch(arguments: list[str]) -> int:
    # These two have their own rules for usage errors.
    if arguments[:1] == ["hook"]:
        from milepost.cli import hook

        return hook.main(arguments[1:])
    if arguments[:1] == ["statem"]:
        from milepost.cli import statem

        return statem.main(arguments[1:])
    if (answered := quick.answer(arguments)) is not None:
        return answered
    quick.import_leanly()
    from milepost.cli.parser import dispatch

    return dispatch(arguments)


def _fail(error: MilepostError) -> int:
    from milepost.core.text import printable

    sys.stderr.write(f"milepost: {printable(str(error))}\n")
    return error.exit_status

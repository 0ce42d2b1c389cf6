"""The entry point: one command in, one result and an exit status out."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence

import typer

from agency import _system
from agency._wording.remedies import client_interface, remedies_field
from agency.errors import AgencyError, Refused
from agency_cli.app import app
from agency_cli.display import output
from agency_cli.display.output import ExitStatus


def main(arguments: Sequence[str] | None = None) -> int:
    if arguments is None:  # the process is ours
        _collect_seldom()
        # Otherwise each of NumPy's threads spins for a tenth of a second after every product.
        os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
        _system.write_utf8()
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    # `--json` is taken here, so that every command has it and a bad option can honour it.
    end = arguments.index("--") if "--" in arguments else len(arguments)
    options = [argument for argument in arguments[:end] if argument != "--json"]
    output.begin(as_json=len(options) < end)
    before = client_interface.set("terminal")
    try:
        return _dispatch(options + arguments[end:])
    except BrokenPipeError:
        return ExitStatus.FAILED
    except SystemExit as leaving:  # how typer ends a completion, and reports a closed pipe
        completing = not options or options[0].endswith("-completion")
        return ExitStatus.DONE if completing and leaving.code == 0 else ExitStatus.FAILED
    except typer.TyperException as error:
        command = getattr(getattr(error, "ctx", None), "command_path", "agency")
        cause = error.format_message().replace("Value error, ", "").rstrip(".")
        if "extra argument" in cause:
            cause += ". Put quotes around text with spaces, and -i before each input"
        stop = "" if cause.endswith("?") else "."
        return _fail("refused", f"{cause}{stop} See `{command} --help`.")
    except AgencyError as error:
        return _fail("failed" if error.status == "INTERNAL" else "refused", str(error))
    except Exception as error:
        if os.environ.get("AGENCY_LOG", "").lower() == "debug":
            sys.excepthook(type(error), error, error.__traceback__)
        if isinstance(error, OSError):
            return _fail("failed", f"{error}. Check the disk and the current folder.")
        cause = f"{type(error).__name__}: {error}"
        return _fail("failed", f"Agency hit a fault ({cause}). AGENCY_LOG=debug shows where.")
    finally:
        client_interface.reset(before)


def _collect_seldom() -> None:
    """Imports make many objects that all stay, so a quick command ends without collecting any."""

    def after_imports(*_: object) -> None:
        gc.set_threshold(50_000, 20, 20)
        gc.callbacks.remove(after_imports)

    gc.set_threshold(250_000)
    gc.callbacks.append(after_imports)
    atexit.register(gc.freeze)


def _dispatch(arguments: list[str]) -> int:
    for argument in arguments:
        if argument.encode(errors="replace").decode() != argument:
            raise Refused(f"{argument} is not valid UTF-8. Retype it, or rename the file.")
    status = app(arguments, prog_name="agency", standalone_mode=False)
    if status == ExitStatus.INTERRUPTED and not output.has_result():
        _fail("interrupted", "Interrupted. `agency runs` shows whether a run was started.")
    return int(status or 0)


def _fail(state: str, message: str) -> int:
    from agency.redaction import without_secrets

    message = without_secrets(message)
    output.tell(message)
    if output.as_json() and not output.has_result():
        run = {"run_id": None, "trace_id": None, "state": state, "error": message}
        output.write_json(run | remedies_field(message) | {"tasks": [], "waiting": [], "files": []})
    return ExitStatus.REFUSED if state == "refused" else ExitStatus.FAILED

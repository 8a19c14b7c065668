"""The `bandit-envs` command. A user's mistake gives one line on stderr and exit status 2."""

import atexit
import gc
import sys
import warnings
from typing import Annotated

import typer

from bandit_envs import __version__
from bandit_envs.evaluation.cli import commands
from bandit_envs.evaluation.cli.flags import expanding_patterns
from bandit_envs.evaluation.text import one_line

_OBJECTS_BETWEEN_COLLECTIONS = 500_000
_BROKEN_PIPE = 1
_MISTAKE = 2
_INTERRUPTED = 130
_WHAT_IS_KEPT = {
    "run": "With --out, the same command resumes.",
    "reproduce": "The same command resumes.",
    "train": "The same command resumes.",
}

app = typer.Typer(help="What do I sample next, and when can I stop?", add_completion=False, rich_markup_mode=None)
for _command in commands.ALL:
    app.command(_command.__name__.removesuffix("_"))(expanding_patterns(_command))


def _show_version(is_asked: bool) -> None:
    if is_asked:
        print(f"bandit-envs {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", help="Show the version and exit.", callback=_show_version, is_eager=True)
    ] = False,
) -> None:
    pass


def main(arguments: list[str] | None = None) -> int:
    """Run a command line, by default this process's own, and return its exit status."""
    if arguments is None:
        arguments = sys.argv[1:]
        # Imports and the compiler make many objects, which Python would spend a second on searching and freeing.
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        atexit.register(gc.freeze)
    with warnings.catch_warnings():
        warnings.showwarning = _show_warning
        status = _run(arguments or ["--help"])
    if status == _INTERRUPTED:  # typer may catch Ctrl-C itself, and return this.
        print(f"Interrupted. {_WHAT_IS_KEPT.get(arguments[0] if arguments else '', '')}".rstrip(), file=sys.stderr)
    return status


def _run(arguments: list[str]) -> int:
    try:
        return typer.main.get_command(app)(arguments, prog_name="bandit-envs", standalone_mode=False) or 0
    except KeyboardInterrupt:
        return _INTERRUPTED
    except typer.Abort as error:  # Nothing here prompts, so this is typer's word for an EOFError.
        return _refuse(f"a file or a pipe ended too early: {error.__cause__!r}")
    except BrokenPipeError:
        return _BROKEN_PIPE
    except (ValueError, OSError, MemoryError) as error:
        return _refuse(str(error) or "there is not enough memory")
    except typer.TyperException as error:
        return _refuse(error.format_message())


def _refuse(message: str) -> int:
    print(f"error: {one_line(message)}", file=sys.stderr)
    return _MISTAKE


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    print(f"warning: {one_line(message)}", file=sys.stderr)

"""The `bandit-envs` command. A user's mistake gives one line on stderr and exit status 2."""

import sys
import warnings
from typing import Any, TextIO, cast

import typer

from bandit_envs.evaluation.cli import commands
from bandit_envs.evaluation.report.grids import one_line

# The base of the parser's errors. It has no public name in all supported versions, but this subclass has.
_UsageError = cast(type[typer.BadParameter], typer.BadParameter.__base__)

app = typer.Typer(help="What do I sample next, and when can I stop?", add_completion=False, rich_markup_mode=None)
for _command in commands.ALL:
    app.command(_command.__name__.removesuffix("_"))(_command)


def main(arguments: list[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    with warnings.catch_warnings():
        warnings.showwarning = _show_warning
        try:
            status = typer.main.get_command(app)(arguments or ["--help"], "bandit-envs", standalone_mode=False)
        except (KeyboardInterrupt, typer.Abort):
            status = 130
        except BrokenPipeError:
            return 1
        except (ValueError, OSError, MemoryError) as error:
            return _refuse(str(error) or "there is not enough memory")
        except _UsageError as error:
            return _refuse(error.format_message())
    if status == 130:
        print("Interrupted. With --out, the same command resumes.", file=sys.stderr)
    return int(status or 0)


def _refuse(message: str) -> int:
    print(f"error: {one_line(message)}", file=sys.stderr)
    return 2


def _show_warning(
    message: Any, category: Any, filename: str, lineno: int, file: TextIO | None = None, line: Any = None
) -> None:
    print(f"warning: {one_line(message)}", file=sys.stderr)

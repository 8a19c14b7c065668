"""A progress bar, shown only to a person: on a terminal or in a notebook."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from bandit_envs.evaluation.text import one_line

_NOTEBOOK_WIDTH = 100


@contextmanager
def progress_bar(total: int, done: int = 0) -> Iterator[Callable[[int, str], None]]:
    """Show the bar, and give a function that takes the steps just made and a text to show."""
    console = Console(stderr=True)
    if console.is_jupyter:  # Rich's own display there needs ipywidgets, while a rewritten line does not.
        console = Console(force_jupyter=False, force_terminal=True, width=_NOTEBOOK_WIDTH)
    if not console.is_terminal:
        yield lambda steps, text: None
        return
    columns = (BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False))
    with Progress(*columns, console=console, transient=True, redirect_stdout=False, refresh_per_second=4) as progress:
        task = progress.add_task("starting", total=total, completed=done)

        def advance(steps: int, text: str) -> None:
            progress.update(task, advance=steps, description=one_line(text, longest=60))

        yield advance

"""Patterns of file names, such as *.jsonl, which the shells of Windows pass on as they are.

typer can expand every word of a command line there, but that would spoil `--sheet *` and `--columns split*`.
"""

import glob
import os
from collections.abc import Iterable
from functools import wraps
from pathlib import Path

from bandit_envs.evaluation.cli.flags import Command


def expanding_patterns(command: Command) -> Command:
    """Expand the patterns in `--data`, and in each of the command's parameters that takes several paths."""

    @wraps(command)
    def expand_and_call(**given: object) -> int | None:
        for name, value in given.items():
            if isinstance(value, list) and name == "data":
                given[name] = _expanded(value)
            elif isinstance(value, list) and all(isinstance(each, Path) for each in value):
                given[name] = list(map(Path, _expanded(map(str, value))))
        return command(**given)

    return expand_and_call


def _expanded(words: Iterable[str]) -> list[str]:
    """A word stays if it names a file. So does one that matches none, which is then refused by its name."""
    paths = []
    for word in words:
        pattern = os.path.expanduser(word)
        matches = [] if os.path.exists(pattern) else sorted(glob.glob(pattern, recursive=True))
        paths += matches or [word]
    return paths

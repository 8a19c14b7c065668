"""Reading a table of observations in any format and shape. docs/your-own-data.md has the rules."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from bandit_envs import checks
from bandit_envs.arguments import TableArguments
from bandit_envs.tables.crowd import read_crowd, read_gold
from bandit_envs.tables.shapes import read_counts, read_long, read_wide
from bandit_envs.tables.table import Table


def read_table(options: TableArguments, *, one_arm: bool = False) -> Table:
    """With `one_arm`, a long table needs no column of names."""
    checks.flag("minimize", options.minimize)
    shapes = {
        "--wide": checks.flag("wide", options.wide),
        "--successes-column": options.successes_column is not None or options.trials_column is not None,
        "--count-columns": options.count_columns is not None,
        "--gold": options.gold is not None,
        "--reward-column": options.reward_column is not None and options.gold is None,
    }
    if sum(shapes.values()) > 1:
        raise ValueError(f"{' and '.join(flag for flag in shapes if shapes[flag])} describe different shapes; give one")
    if options.gold is not None:
        with _blaming(options.gold, "the gold table"):
            gold = read_gold(options)
    with _blaming(options.data, "the table"):
        if options.gold is not None:
            return read_crowd(options, gold)
        if options.wide:
            return read_wide(options)
        if shapes["--successes-column"] or shapes["--count-columns"]:
            return read_counts(options)
        return read_long(options, one_arm)


@contextmanager
def _blaming(source: Any, otherwise: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{source if isinstance(source, str | os.PathLike) else otherwise}: {error}") from None

"""Crowd labels: an arm is a worker, and a label pays 1 if it is the gold label."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bandit_envs.arguments import TableArguments
from bandit_envs.arrays import Ints
from bandit_envs.tables.entries import rows_of, warn
from bandit_envs.tables.files import Expected, open_sheet
from bandit_envs.tables.layout import Rows, plain
from bandit_envs.tables.numbers import is_number
from bandit_envs.tables.sheet import Sheet
from bandit_envs.tables.table import Table

_ROLES = {
    "task": ("task", "task id", "item", "item id", "question", "question id", "example", "example id"),
    "worker": ("worker", "worker id", "annotator", "annotator id", "rater", "user", "user id", "arm"),
    "label": ("label", "gold", "gold label", "truth", "true label", "answer", "response"),
}
_HEADER_WORDS = {word for words in _ROLES.values() for word in words}


def read_gold(options: TableArguments) -> dict[str, str]:
    """Each task's true label. Repeats that agree are harmless."""
    sheet = _open(options.gold, replace(options, header_row=None, sheet=None, separator=None), [])
    task, label = _places(sheet, {"task": None, "label": None})
    (tasks, task_names), (labels, label_names) = _keys(sheet, task), _keys(sheet, label)
    pairs = pd.DataFrame({"task": tasks, "label": labels})[(tasks >= 0) & (labels >= 0)].drop_duplicates()
    clashes = pairs[pairs.task.duplicated()]
    if len(clashes):
        name = task_names[clashes.task.iloc[0]]
        raise sheet.error(int(clashes.index[0]), label, f"task {name} already has another gold label")
    return {task_names[one]: label_names[other].casefold() for one, other in pairs.to_numpy().tolist()}


def read_crowd(options: TableArguments, gold: dict[str, str]) -> Table:
    named = [str(name) for name in (options.arm_column, options.reward_column) if name is not None]
    sheet = _open(options.data, options, named)
    task, worker, label = _places(sheet, {"task": None, "worker": options.arm_column, "label": options.reward_column})
    (tasks, task_names), (labels, label_names) = _keys(sheet, task), _keys(sheet, label)
    codes = {name: code for code, name in enumerate(dict.fromkeys(gold.values()))}
    truth = np.array([codes[gold[name]] if name in gold else -1 for name in task_names] + [-1])[tasks]
    given = np.array([codes.get(name.casefold(), -2) for name in label_names] + [-2])[labels]
    if (truth < 0).all():
        raise ValueError("none of its tasks is in the gold file; the columns must be task, worker and label")
    if strange := [name for name in label_names if name.casefold() not in codes]:
        warn(f"labels that are no task's gold label count as wrong: {', '.join(map(repr, strange[:5]))}")
    rows = rows_of(sheet, worker)
    rows.account_for(labels >= 0, "has no label")
    rows.leave_out(truth < 0, "has a task with no gold label")
    return rows.table((given == truth).astype(float)[:, None])


def _open(source: Any, options: TableArguments, named: list[str]) -> Sheet:
    return open_sheet(source, options, Expected(named, _is_header, lambda place, header: True))


def _is_header(row: list[str], below: Rows) -> bool:
    """These files often have none. One shows by its words, or as text above a column of numbers."""
    return any(
        plain(cell) in _HEADER_WORDS
        or (cell.strip() and not is_number(cell) and all(is_number(each[place]) for each in below if place < len(each)))
        for place, cell in enumerate(row)
    )


def _places(sheet: Sheet, roles: dict[str, Any]) -> list[int]:
    """Each role's column: as stated, by its usual names, or else in order among the remaining columns."""
    found = [sheet.find_any(_ROLES[role]) if name is None else sheet.find(name) for role, name in roles.items()]
    rest = [place for place in range(len(sheet.header)) if place not in found]
    if None in found and len(rest) != found.count(None):
        raise ValueError(f"it must have the columns {', '.join(roles)}; it has {', '.join(sheet.header[:20])}")
    return [rest.pop(0) if place is None else place for place in found]


def _keys(sheet: Sheet, place: int) -> tuple[Ints, list[str]]:
    """Codes and texts in which 1, 1.0 and " 1" are one."""
    codes, texts = sheet.labels(place)
    keys = [text.strip().removesuffix(".0") if is_number(text) else text.strip() for text in texts]
    merged, names = pd.factorize(np.array([key or None for key in keys], object))
    return np.append(merged, -1)[codes], list(names)

"""The shape of crowd labels: an arm is a worker, and a label pays 1 if it is the gold label."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bandit_envs.inputs.arguments import TableArguments
from bandit_envs.tables.formats import open_sheets
from bandit_envs.tables.labels import Labels, keys_of
from bandit_envs.tables.layout import HeaderHints, TextRows, recurs
from bandit_envs.tables.melting import Occasions, Shape, items_of_rows
from bandit_envs.tables.numbers import is_number
from bandit_envs.tables.selection import Selection, select_rows
from bandit_envs.tables.sheet import Sheet
from bandit_envs.tables.words import TASKS, WORKERS, given_names, keyword, quoted

Gold = dict[str, str]  # It maps each task to its true label.
_ANSWERS = ("label", "answer", "response")
_TRUTHS = ("gold", "goldlabel", "truth", "truelabel")
_FLAGS = (
    "name the task's column with --item-column, the worker's with --arm-column and the label's with --reward-column"
)


@dataclass(frozen=True)
class Crowd(Shape):
    """Each row holds a task, a worker and a label. The items are the tasks that have a gold label."""

    gold: Gold
    unscored_reason = "has no label"

    def header_hints(self) -> HeaderHints:
        known = {*self.gold, *self.gold.values()}

        def is_header(row: list[str], below: TextRows) -> bool:
            is_data = any(
                {_spelling(cell), _spelling(cell).casefold()} & known or is_number(cell) or recurs(row, column, below)
                for column, cell in enumerate(row)
                if cell.strip()
            )
            return not is_data or _is_header(row, below)

        options = self.options
        return HeaderHints(
            given_names(options.arm_column, options.reward_column, options.item_column or None), is_header
        )

    def select(self, sheet: Sheet) -> Selection:
        gold = self.gold
        task, worker, label = _task_worker_and_label(sheet, self.options, gold)
        if worker is None:
            sheet.account.taken.append("arms from the names of the files or sheets")
        workers = select_rows(sheet, worker, self.options, one_arm=sheet.name)
        sheet.account.taken += [f"labels from {sheet.header[label]!r}", f"tasks from {sheet.header[task]!r}"]
        tasks, labels = _labels(sheet, task), _labels(sheet, label)
        code_of = {name: code for code, name in enumerate(dict.fromkeys(gold.values()))}
        truth = np.array([code_of[gold[name]] if name in gold else -1 for name in tasks.names] + [-1])[tasks.codes]
        given = np.array([code_of.get(name.casefold(), -2) for name in labels.names] + [-2])[labels.codes]
        if (truth < 0).all():
            raise ValueError(f"none of its tasks is in the gold file; {_FLAGS}")
        if strange := [name for name in labels.names if name.casefold() not in code_of]:
            sheet.warn(f"labels that are no task's gold label count as wrong: {quoted(strange, 5)}")
        rewards = np.where(labels.codes < 0, np.nan, given == truth)[:, None]
        return Selection(sheet, worker, workers, [], rewards, items=tasks.without(truth < 0))

    def select_for_grid(self, sheet: Sheet) -> Selection:
        return self.select(sheet)

    def prepare(self, selection: Selection) -> None:
        if self.options.missing_as is not None:  # Rows without a gold label will be left out, so none counts as filled.
            selection.numbers[_tasks(selection).codes < 0] = 0
        super().prepare(selection)

    def check_rows(self, selection: Selection) -> None:
        selection.leave_out(_tasks(selection).codes < 0, "has a task with no gold label")

    def occasions(self, selection: Selection) -> Occasions:
        codes, names = _tasks(selection)
        return Occasions(keys_of(names)[codes][:, None])

    def items(self, selection: Selection) -> Labels:
        return items_of_rows(selection, _tasks(selection))


def read_gold(options: TableArguments) -> Gold:
    """Read each task's true label from --gold. A task may be repeated if its labels agree."""
    layout = replace(options, header_row=None, sheet=None, separator=None, leave_out=None)
    [sheet] = open_sheets(options.gold, layout, HeaderHints([], _is_header))
    stated = [keyword(name) for name in given_names(options.item_column) if not name.isdecimal()]
    task = _first(sheet.called([*stated, *TASKS]))
    label = _first(sheet.called(_TRUTHS + _ANSWERS, [task]))
    rest = [column for column in range(len(sheet.header)) if column not in (task, label)]
    if None in (task, label) and len(rest) != (task, label).count(None):
        raise ValueError(f"--gold needs the two columns task and label; it has {', '.join(sheet.header[:20])}")
    task, label = (rest.pop(0) if column is None else column for column in (task, label))
    tasks, task_names = _labels(sheet, task)
    labels, label_names = _labels(sheet, label)
    pairs = pd.DataFrame({"task": tasks, "label": labels})[(tasks >= 0) & (labels >= 0)].drop_duplicates()
    clashes = pairs[pairs.task.duplicated()]
    if len(clashes):
        name = task_names[clashes.task.iloc[0]]
        raise sheet.error(clashes.index[0], label, f"task {name} already has another gold label")
    return {task_names[one]: label_names[other].casefold() for one, other in pairs.to_numpy().tolist()}


def _is_header(row: list[str], below: TextRows) -> bool:
    """Recognise a header, which these files often lack, by its words or as text above a column of numbers."""
    return any(
        keyword(cell) in TASKS + WORKERS + _ANSWERS + _TRUTHS
        or (
            cell.strip()
            and not is_number(cell)
            and all(is_number(each[column]) for each in below if column < len(each))
        )
        for column, cell in enumerate(row)
    )


def _task_worker_and_label(sheet: Sheet, options: TableArguments, gold: Gold) -> tuple[int, int | None, int]:
    """Find the three columns as stated, by their usual names, or in this order if the gold labels bear it out."""
    items = sheet.find_all(options.item_column)
    if len(items) > 1:
        raise ValueError("with --gold, --item-column names one column")
    stated = (options.arm_column, options.reward_column)
    columns = [_first(items), *(None if name is None else sheet.find(name) for name in stated)]
    if len({*columns, None}) < 4 - columns.count(None):
        raise ValueError(f"task, worker and label each need a column of their own; {_FLAGS}")
    for role, words in enumerate((TASKS, WORKERS, _ANSWERS + _TRUTHS)):
        columns[role] = _first(sheet.called(words, columns)) if columns[role] is None else columns[role]
    task, worker, label = columns
    rest = [column for column, name in enumerate(sheet.header) if name and column not in columns]
    rest = rest if len(rest) >= columns.count(None) else [at for at in range(len(sheet.header)) if at not in columns]
    is_arm = worker is None and sheet.name is not None and len(rest) != columns.count(None)
    unknown = columns.count(None) - is_arm
    shared = {column: len(gold.keys() & _labels(sheet, column)[1]) for column in rest} if task is None else {}
    if task is None and unknown == 1 and len(rest) > 1:
        rest = [column for column in rest if shared[column]]
    refusal = ValueError(f"{_FLAGS}, from: {', '.join(sheet.header[:20])}")
    if unknown and len(rest) != unknown:
        raise refusal
    task = rest.pop(0) if task is None else task
    worker = rest.pop(0) if worker is None and not is_arm else worker
    label = rest.pop(0) if label is None else label
    if unknown > 1:
        if shared.get(task, 0) < max(shared.values(), default=0) or not _holds_labels(sheet, label, worker, gold):
            raise refusal
        if not all(map(str.isdecimal, sheet.header)):
            sheet.warn(f"its columns are taken to be task, worker and label, in this order; if they are not, {_FLAGS}")
    return task, worker, label


def _holds_labels(sheet: Sheet, label: int, worker: int | None, gold: Gold) -> bool:
    """Say whether a column holds gold labels, and about as often as the workers' column does or more."""
    known = set(gold.values())

    def share(column: int) -> float:
        codes, names = _labels(sheet, column)
        hits = np.array([name.casefold() in known for name in names], bool)[codes[codes >= 0]]
        return float(hits.sum() / max(len(hits), 1))

    return share(label) > 0 and (worker is None or share(label) >= min(share(worker), 0.5))


def _first(columns: list[int]) -> int | None:
    return next(iter(columns), None)


def _spelling(text: str) -> str:
    """Spell a task or a label so that 1 and 1.0 agree, with or without spaces around them."""
    text = text.strip()
    return text.removesuffix(".0") if text.endswith(".0") and is_number(text) else text


def _labels(sheet: Sheet, column: int) -> Labels:
    return sheet.labels(column).merged(_spelling)


def _tasks(selection: Selection) -> Labels:
    assert selection.items is not None
    return selection.items

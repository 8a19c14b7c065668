"""Saying in words what was read from a table, and warning of likely mistakes in it."""

import unicodedata
from collections import Counter, defaultdict

from bandit_envs.game.comparisons import looks_constant
from bandit_envs.inputs.arguments import TableArguments
from bandit_envs.tables.sheet import Account, warn
from bandit_envs.tables.table import Table
from bandit_envs.tables.words import listed, quoted


def describe(table: Table, accounts: list[Account], options: TableArguments) -> str:
    """Return the reading: what was taken from the sheets, and which rows, columns and cells were left out."""
    written = table.unaveraged or table
    span = ", from {:g} to {:g},".format(*written.extremes) if len(written.values) else ""
    sentences = [
        f"Read {counted(len(table.names), 'arm')} and {counted(int(written.weights.sum()), 'reward')}{span} in "
        + counted(sum(each.rows_used for each in accounts), "row")
        + (f" of {len(accounts):,} tables" if len(accounts) > 1 else ""),
        *taken_and_left_out(accounts),
    ]
    if columns := dict.fromkeys(name for each in accounts for name in each.columns_left_out):
        sentences.append(f"Columns left out: {quoted(columns)}")
    if files := dict.fromkeys(name for each in accounts for name in each.files_left_out):
        sentences.append(f"Files left out, as summaries of the JSON lines beside them: {quoted(files, 3)}")
    if cells := sum(each.cells_left_out for each in accounts):
        sentences.append(f"Missing cells left out: {cells:,}")
    if cells := sum(each.cells_filled for each in accounts):
        sentences.append(f"Missing cells read as {options.missing_as:g}: {cells:,}")
    if table.unaveraged is not None:
        sentences.append(
            f"An arm's repeats of an item count once, as their mean, which leaves {counted(len(table.arms), 'reward')}"
        )
    if table.empty_arms:
        sentences.append(f"Arms without a reward: {quoted(table.empty_arms)} (--leave-out drops what is no arm)")
    return ". ".join(sentences) + "."


def taken_and_left_out(accounts: list[Account]) -> list[str]:
    left_out = sum((each.rows_left_out for each in accounts), Counter[str]())
    reasons = "; ".join(f"{count:,} that {_agreeing(reason, count)}" for reason, count in left_out.items())
    taken = "; ".join(dict.fromkeys(taken for each in accounts for taken in each.taken))
    return [f"Took {taken}", f"Rows left out: {reasons or 'none'}"]


def range_of_words(accounts: list[Account], options: TableArguments) -> tuple[float, float] | None:
    """Return the lowest and highest possible reward, if every reward is a word whose worth is known."""
    worth = [*(value for each in accounts for value in each.worth), *listed(options.missing_as)]
    return (min(worth), max(worth)) if all(each.worth for each in accounts) and len(set(worth)) > 1 else None


def warn_of_empty_arms(table: Table) -> str:
    """Warn that a replay leaves out the arms without a reward, and return what to add to its reading."""
    if not table.empty_arms:
        return ""
    warn(f"a replay cannot pull an arm without a reward, so it leaves out {quoted(table.empty_arms)}")
    return f" The replay leaves out the arms without a reward, and has {len(table.names) - len(table.empty_arms):,}."


def warn_of_constant_arms(table: Table) -> None:
    """Warn of arms that have just one value, since unknown noise cannot be estimated from those."""
    is_constant = looks_constant(table.means, table.variances)
    if names := [name for name, constant in zip(table.names, is_constant, strict=True) if constant]:
        warn(f"with sigma unknown, nothing can be proved of an arm with just one value: {quoted(names)}; give bounds")


def warn_of_typos(names: list[str], accounts: list[Account], options: TableArguments) -> None:
    """Warn of a --leave-out that matches nothing, and of arms whose names look alike."""
    if options.leave_out is not None and not any("matches --leave-out" in each.rows_left_out for each in accounts):
        warn(f"--leave-out {options.leave_out!r} matches no cell; it must match a whole one, as 'Total*' does")
    warn_of_similar_names(names, "arms")


def warn_of_similar_names(names: list[str], kind: str) -> None:
    alike = defaultdict(list)
    for name in names:
        letters = "".join(unicodedata.normalize("NFKC", name).split()).casefold()
        alike[letters.rstrip(".").removesuffix(".0")].append(name)
    groups = [group for group in alike.values() if len(group) > 1]
    if groups:
        more = f" (and {len(groups) - 1:,} more such names)" if len(groups) > 1 else ""
        pair = " and ".join(map(repr, groups[0]))
        warn(f"{pair} differ only in case or spacing, or look alike, but are read as different {kind}{more}")


def _agreeing(reason: str, count: int) -> str:
    """Make the verb that starts a reason agree with the number of rows."""
    verb, _, rest = reason.partition(" ")
    irregular = {"has": "have", "is": "are", "matches": "match"}
    return reason if count == 1 else f"{irregular.get(verb, verb.removesuffix('s'))} {rest}"


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"

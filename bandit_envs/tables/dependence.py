"""Signs that a table's rewards are not independent draws.

Items may be repeated, rewards may have been won against opponents, counts may be running totals, and the split between
the arms may have changed over time.
"""

import re
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from bandit_envs.arrays import Floats, Ints
from bandit_envs.tables.labels import Keys, keys_of
from bandit_envs.tables.long_frame import LongFrame, MeltedSheet
from bandit_envs.tables.sheet import Sheet
from bandit_envs.tables.table import Blocks
from bandit_envs.tables.words import keyword, quoted

VOTE_LAYOUTS = "the columns model_a, model_b and winner; or model, opponent and result; or winner and loser"
FAIR_GAMES = (
    f"For a verdict, list who met whom, with {VOTE_LAYOUTS}. Or let each arm play games of its own, against one fixed "
    "opponent or against opponents drawn at random from one pool. If every arm plays in every match, give --paired, "
    "with the matches as items"
)
_MATCHES = 1000  # This many matches are enough to tell.
_SHUFFLES = 5
_EVIDENCE = 8  # Independent arms that should break the pattern this often keep to it about once in e^8 tables.

OPPONENT = re.compile(r"(opponent|opp|rival|enemy|adversary|against|versus|vs)(id|name|model|team|agent|player)?")
_JUDGE = re.compile(r"judge|grader|rater|evaluator|annotator|reviewer")
_WINS = re.compile(
    r"(n|num|total|games|matches|is)?(wins?|won|winner|victory|victories)(count|rate|pct|percent|percentage|ratio)?"
)
_GAMES = re.compile(r"(n|num|total)?(games|matches|battles|duels)(played)?|played")
_SAMPLE = 1000
_FIRST_COLUMNS = 10  # The columns of a wide table are alike, and may be very many.

RUNNING_TOTALS = (
    "each arm's counts only ever rise, as running totals do, and those would count an observation many times",
    "Give each period's own counts, or only the latest totals. If every row does count new observations, give "
    "--item-column ''",
)
_CUMULATIVE = re.compile(r"^cum|cumul|running|todate|sofar")
_LEAST_RISING_ROWS = 6  # A ramp can make fewer rows of fresh counts rise in every arm.
_STRETCHES = 16
_LEAST_TURNS = 64  # With fewer turns for each arm, the rows are sorted by something else than time.
_UNEVEN = 5  # A count that is this many standard errors off shows that the split changed.


def dependence_of(frame: LongFrame) -> tuple[str, str]:
    """Return a clause that says how the rewards depend on one another, and a remedy, or two empty strings."""
    if frame.counts_both_sides or any(_is_zero_sum(frame, *each) for each in _pairings(frame)):
        return (
            "one arm's win is another's loss, as in head-to-head records, so the arms are not independent",
            FAIR_GAMES,
        )
    items, guessed = frame.items, frame.guessed_item_columns
    if guessed and (items != items[0]).any() and frame.has_repeats():
        return (
            f"an arm has several rewards for the same {quoted(guessed)}, and repeats are not independent",
            f"Give --item-column {','.join(guessed)!r} to count each item once, "
            "or --item-column '' if every reward is a fresh draw",
        )
    return "", ""


def _pairings(frame: LongFrame) -> Iterator[tuple[Ints, Ints]]:
    """Yield the ways in which rewards may form matches, each as some rows of the frame and the match of each row."""
    if frame.weights.max() > 1:
        return
    for keys in (frame.matches, frame.items):
        if keys is not None:
            chosen = np.flatnonzero(pd.Series(keys).isin(keys[:_MATCHES]) & (keys != 0))
            yield chosen, pd.factorize(keys[chosen])[0]
    half = len(frame.arms) // 2
    matches = np.arange(min(half, _MATCHES))
    yield np.r_[2 * matches, 2 * matches + 1], np.r_[matches, matches]  # A match's two sides are neighbours.
    yield np.r_[matches, half + matches], np.r_[matches, matches]  # All first sides come before all second sides.


def _is_zero_sum(frame: LongFrame, chosen: Ints, matches: Ints) -> bool:
    """Say whether all matches pay the same sum, although each arm's rewards in another order often would not."""
    is_contested = np.bincount(matches, minlength=1)[matches] > 1
    arms = frame.arms[chosen][is_contested]
    values = frame.values[chosen][is_contested]
    matches = matches[is_contested]
    if (
        not len(arms)
        or _count_uneven(values, matches)
        or pd.Series(matches * len(frame.names) + arms).duplicated().any()
    ):
        return False
    rng = np.random.default_rng(0)
    by_arm = np.argsort(arms, kind="stable")
    orders = (np.lexsort((rng.random(len(arms)), arms)) for _ in range(_SHUFFLES))
    return bool(np.mean([_count_uneven(values[order], matches[by_arm]) for order in orders]) >= _EVIDENCE)


def _count_uneven(values: Floats, matches: Ints) -> int:
    """Count the matches that pay another sum than most do. One that pays nobody is a draw, and does not count."""
    sums = np.bincount(matches, values)[np.bincount(matches, values != 0) > 0]
    usual = np.quantile(sums, 0.5, method="lower") if len(sums) else 0
    return int(np.count_nonzero(np.abs(sums - usual) > 1e-9 * np.abs(values).max()))


def sign_of_opponents(parts: Sequence[MeltedSheet], frame: LongFrame) -> str:
    """Return a clause if the arms, read as independent, may have met different opponents, and otherwise ''."""
    column, opponents = _opponents(parts, frame.names)
    if column:  # One opponent for all is a fair yardstick.
        return _unfair(f"{column!r} names an opponent in each row") if (opponents != opponents[0]).any() else ""
    return next(filter(None, (sign(part) for part in parts for sign in (_cross_table, _win_rates))), "")


def sign_of_opponents_on_items(parts: Sequence[MeltedSheet], frame: LongFrame) -> str:
    """Return a clause if the arms of a grid met different opponents on one item, unless two arms met each other."""
    column, opponents = _opponents(parts, frame.names)
    if not column or (len(frame.names) == 2 and np.isin(opponents, keys_of(frame.names)).all()):
        return ""
    is_uneven = pd.Series(opponents).groupby(frame.items).nunique().max() > 1
    return _unfair(f"{column!r} gives the arms different opponents on one item") if is_uneven else ""


def refuse_votes(sheet: Sheet) -> None:
    """Explain why a table that names each match's winner could not be read, since no flag would help."""
    if any(sheet.holds_text(column) for column in sheet.called(["winner"])):
        raise ValueError(f"{_unfair('it names the winner of each match')}. {FAIR_GAMES}") from None


def refuse_totals(sheet: Sheet) -> None:
    """Ask for the pairs at once, since naming the columns would only lead to advice without a verdict."""
    if sheet.called(["wins"]) and sheet.called(["games", "matches", "losses"]):
        flags = "Totals of fair games are read with --successes-column and --trials-column"
        raise ValueError(f"{_unfair('it has totals of wins')}. {FAIR_GAMES}. {flags}") from None


def _unfair(sign: str) -> str:
    return f"{sign}, and in head-to-head records an arm's share of wins depends on whom it met"


def _opponents(parts: Sequence[MeltedSheet], names: list[str]) -> tuple[str, Keys]:
    """Return the name of a column of opponents, or '', and each observation's opponent."""
    found = ""
    keys = []
    for part in parts:
        sheet = part.sheet
        column = None if part.frame.is_empty else _opponent_column(part, names)
        keys.append(np.zeros(len(part.frame.data), np.uint64) if column is None else sheet.keys([column])[part.rows])
        found = found if column is None else sheet.header[column] or f"column {column + 1}"
    return found, np.concatenate(keys)


def _opponent_column(part: MeltedSheet, names: list[str]) -> int | None:
    taken = set(part.used_columns)
    for column, name in enumerate(part.sheet.header):
        if column in taken or _JUDGE.search(keyword(name)):
            continue
        if OPPONENT.fullmatch(keyword(name)) or _names_other_arms(part, column, names):
            return column
    return None


def _names_other_arms(part: MeltedSheet, column: int, names: list[str]) -> bool:
    """Say whether a column holds arms' names, and next to never that of its row's own arm."""
    if _some_texts(part.sheet, column).isdisjoint(names):
        return False
    named = part.sheet.keys([column])[part.rows]
    is_own = named == keys_of(part.frame.names)[part.frame.arms]
    return bool(np.isin(named, keys_of(names)).mean() >= 0.25 and is_own.mean() <= 0.01)


def _win_rates(part: MeltedSheet) -> str:
    """Return a clause if the rewards are named or written like wins."""
    sheet = part.sheet
    for column in part.reward_columns[:_FIRST_COLUMNS]:
        name = sheet.header[column]
        counts_games = len(part.reward_columns) > 1 and _GAMES.fullmatch(keyword(name))
        if _WINS.fullmatch(keyword(name)) or counts_games or "win" in map(str.casefold, _some_texts(sheet, column)):
            return _unfair(f"{name!r} looks like the results of matches")
    return ""


def _cross_table(part: MeltedSheet) -> str:
    """Return a clause if the same names head the rows and the columns, as in a league's table."""
    sheet = part.sheet
    columns = {sheet.header[column] for column in part.reward_columns}
    for column in set(range(len(sheet.header))).difference(part.reward_columns) if len(columns) > 1 else ():
        rows = _some_texts(sheet, column)
        if len(rows & columns) >= max(2, len(rows) / 2):
            return _unfair("the same names head its rows and its columns")
    return ""


def _some_texts(sheet: Sheet, column: int) -> set[str]:
    """Return the texts in a sample of a column's cells, taken from all over."""
    if not sheet.may_hold_text(column):
        return set()
    step = len(sheet.cells) // _SAMPLE | 1  # An odd step meets both of the rows that a match may have.
    return {cell.strip() for cell in sheet.cells.iloc[::step, column].tolist() if isinstance(cell, str)}


def are_running_totals(blocks: Blocks, columns: list[str]) -> bool:
    """Say whether blocks of counts, from the columns with these names, seem to include the blocks before them."""
    is_same_arm = np.diff(blocks.arms) == 0
    is_named = any(_CUMULATIVE.search(keyword(name)) for name in columns)
    if np.bincount(blocks.arms).max() < (2 if is_named else _LEAST_RISING_ROWS):
        return False
    added = np.diff(blocks.counts)[is_same_arm]
    gained = np.diff(blocks.counts * (blocks.means - min(blocks.means.min(), 0)))[is_same_arm]
    least = 0 if is_named else 1
    return any((sign * added >= least).all() and (sign * gained > -1e-6).all() for sign in (1, -1))


def stretches_with_uneven_split(frame: LongFrame) -> Ints | None:
    """Cut the rows into equal stretches, if they may be in the order of time and the arms' shares differ."""
    n_arms = len(frame.names)
    if np.count_nonzero(frame.arms[1:] != frame.arms[:-1]) < _LEAST_TURNS * n_arms:
        return None
    counts = np.array([np.bincount(part, minlength=n_arms) for part in np.array_split(frame.arms, _STRETCHES)])
    expected = counts.mean(axis=0)
    if not (np.abs(counts - expected) > _UNEVEN * np.sqrt(expected) + 1).any():
        return None
    steps = np.diff(frame.values)
    is_sorted_by_reward = (steps >= 0).all() or (steps <= 0).all()
    return None if is_sorted_by_reward else np.repeat(np.arange(_STRETCHES), counts.sum(axis=1))

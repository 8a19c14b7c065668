"""Reading a table of votes, in which each row is one duel. docs/duels.md has the layouts."""

import re
from collections.abc import Iterable
from itertools import product
from typing import NamedTuple, cast

import numpy as np
import pandas as pd

from bandit_envs.arrays import Bools, Ints
from bandit_envs.game.pairs import LOSS, LOST, OPPOSITE, SCORES, TIE, WIN, checked_contestants, groups_that_met
from bandit_envs.inputs import checks
from bandit_envs.inputs.arguments import TableArguments
from bandit_envs.tables.dependence import OPPONENT, VOTE_LAYOUTS
from bandit_envs.tables.labels import Keys, Labels, factorize, keys_of
from bandit_envs.tables.melting import Shape
from bandit_envs.tables.numbers import is_missing, spelling, to_numbers, values_of_words
from bandit_envs.tables.reader import TitledSheet, open_all, shape_of
from bandit_envs.tables.reading import counted, taken_and_left_out, warn_of_typos
from bandit_envs.tables.selection import select_rows
from bandit_envs.tables.shapes import Long
from bandit_envs.tables.sheet import Sheet
from bandit_envs.tables.words import ARMS, REWARDS, TASKS, keyword, quoted

_SIDES = (("a", "b"), ("1", "2"), ("first", "second"), ("left", "right"))
_NOUNS = ("model", "arm", "system", "variant", "candidate", "option", "agent", "player", "team", "prompt", "")
_VERDICTS = ("winner", "preferred", "preference", "vote", "choice", "verdict", "result", "outcome")
_RESULTS = ("result", "outcome", "won", "win", "wins", *REWARDS)
_PROMPTS = ("promptid", "questionid", "qid", *TASKS, "docid", "problemid", "sampleid", "queryid", "prompt", "query")
_TIE = re.compile(r"tie.*|draw|both(bad|good)?|neither|equal")
_WORDS = {"won": WIN, "w": WIN, "lost": LOSS, "lose": LOSS, "l": LOSS, "d": TIE}
_ODD_FACTOR = 0x9E3779B1  # It spreads prompts' ids over all 32 bits, which leaves room for the pairs.
_BUCKETS = 2**20
_KEYS = "UInt64"  # Prompts of this type are the keys of their labels.
_MISSING, _UNKNOWN = -1, -2  # These stand for a result that is no outcome.


class Votes(NamedTuple):
    names: list[str]
    seats: Ints  # This counts the row's outcomes against the column, in the votes that list the row first.
    has_seats: bool  # This says that the arm listed first was shown first.
    has_ties: bool  # It is false if the layout cannot hold a tie.
    has_prompts: bool
    reading: str

    @property
    def strangers(self) -> str:
        """This clause names the groups of arms that never met, if there are several."""
        groups = sorted(groups_that_met(self.seats), key=len, reverse=True)
        if len(groups) == 1:
            return ""
        shown = [f"({quoted((self.names[arm] for arm in group), 4)})" for group in groups[:3]]
        more = f", and {len(groups) - len(shown):,} more" if len(groups) > len(shown) else ""
        return f"the votes fall into {len(groups):,} groups that never met: {', '.join(shown)}{more}"


class _Columns(NamedTuple):
    first: int
    second: int
    result: int | None  # Without one, the first arm is the winner.
    sides: tuple[str, str] | None = None  # If the columns are the seats, a result may name a side by these words.
    second_won: int | None = None  # With this column, `result` says only whether the first arm won.


class _Rows(NamedTuple):
    """Each array has an entry for each vote."""

    first: Labels
    second: Labels
    outcomes: Ints
    prompts: pd.Series | None


def read_votes(options: TableArguments, seed: int = 0) -> Votes:
    """Read a table that has to hold votes."""
    shape = shape_of(options)
    votes = votes_in(open_all(shape), shape, seed)
    if votes is None:
        raise ValueError(f"duels need a table of votes, with {VOTE_LAYOUTS}")
    return votes


def votes_in(opened: list[TitledSheet], shape: Shape, seed: int = 0) -> Votes | None:
    """Return the votes, or None if these sheets hold something else. The seed chooses among a prompt's votes."""
    if not isinstance(shape, Long):
        return None
    options = shape.options
    layouts = []
    for title, sheet in opened:
        with checks.blaming(title):
            layouts.append(_seated(sheet, options) or _winner_and_loser(sheet) or _with_opponents(sheet, options))
    found = [each for each in layouts if each is not None]
    if not found:
        return None
    if len(found) < len(opened) or len({(each.sides is None, each.result is None) for each in found}) > 1:
        raise ValueError(f"to be read together, all tables of votes need the same layout: {VOTE_LAYOUTS}")
    parts = []
    for (title, sheet), columns in zip(opened, found, strict=True):
        with checks.blaming(title):
            parts.append(_rows_of(sheet, columns, options))
    return _counted(parts, [sheet for _, sheet in opened], found[0], options, seed)


def _seated(sheet: Sheet, options: TableArguments) -> _Columns | None:
    results = sheet.called(_VERDICTS) if options.reward_column is None else [sheet.find(options.reward_column)]
    has_winners = any(keyword(name).startswith("winner") for name in sheet.header)
    for noun, (one, other) in product(_NOUNS, _SIDES) if results or has_winners else ():
        firsts, seconds = (sheet.called([noun + side, side + noun]) for side in (one, other))
        # Without a noun, columns such as A and B may just as well hold two arms' scores.
        if firsts and seconds and (noun or sheet.holds_text(firsts[0])) and options.arm_column is None:
            marks = [sheet.called([f"winner{keyword(sheet.header[each[0]])}"]) for each in (firsts, seconds)]
            if all(marks) and results[:1] in ([], marks[0][:1]):
                return _Columns(firsts[0], seconds[0], marks[0][0], (one, other), marks[1][0])
            if results:
                return _Columns(firsts[0], seconds[0], results[0], (one, other))
    return None


def _winner_and_loser(sheet: Sheet) -> _Columns | None:
    winners, losers = (sheet.called([word, f"{word}name", f"{word}id"]) for word in ("winner", "loser"))
    return _Columns(winners[0], losers[0], None) if winners and losers else None


def _with_opponents(sheet: Sheet, options: TableArguments) -> _Columns | None:
    """Arms that all meet one baseline, or outsiders, do not meet one another, and scores of any size are no votes."""
    opponents = [column for column, name in enumerate(sheet.header) if OPPONENT.fullmatch(keyword(name))]
    if not opponents:
        return None
    arms = sheet.called((*ARMS, "player", "team")) if options.arm_column is None else sheet.find_all(options.arm_column)
    results = sheet.called(_RESULTS) if options.reward_column is None else [sheet.find(options.reward_column)]
    if not (arms and results) or arms[0] in opponents or sheet.called(["games", "matches", "losses"]):
        return None
    own, others = (set(sheet.labels(column).merged().names) for column in (arms[0], opponents[0]))
    do_meet = len(own) == 1 or (len(others) > 1 and own & others)
    cells = sheet.labels(results[0]).without(sheet.labels(opponents[0]).codes < 0).compacted().names  # No total counts.
    has_scores = any(0 < abs(each) < np.inf and each not in SCORES for each in _numbers(cells))
    return _Columns(arms[0], opponents[0], results[0]) if do_meet and not has_scores else None


def _rows_of(sheet: Sheet, columns: _Columns, options: TableArguments) -> _Rows:
    first = select_rows(sheet, columns.first, options)
    second = sheet.labels(columns.second).merged()
    sheet.account.taken.append(f"their opponents from {sheet.header[columns.second]!r}")
    is_own = _is_same(first, second)
    outcomes = (
        np.full(len(is_own), WIN) if columns.result is None else _outcomes(sheet, columns, first, second, options)
    )
    if columns.second_won is not None:
        marks = _outcomes(sheet, columns._replace(result=columns.second_won), first, second, options)
        outcomes = _from_marks(outcomes, marks)
    faults = {
        "lacks one of its two arms": (first.codes < 0) | (second.codes < 0),
        "has an arm that meets itself": is_own,
        "has no result": outcomes == _MISSING,
    }
    is_used = ((first.codes >= 0) | (second.codes >= 0)) | ((outcomes != _MISSING) & (columns.result is not None))
    for reason, is_faulty in faults.items():
        if (is_faulty := is_faulty & is_used).any():
            sheet.note_left_out(sheet.cells.index[is_faulty.argmax()], int(is_faulty.sum()), reason)
            is_used &= ~is_faulty
    if columns.result is not None and (is_unknown := is_used & (outcomes == _UNKNOWN)).any():
        row = is_unknown.argmax()
        wanted = (
            "win, tie or loss" if columns.sides is None else f"{quoted(sheet.header[at] for at in columns[:2])}, tie"
        )
        cell = str(sheet.cells.iloc[row, columns.result])[:60]
        raise sheet.error(
            row,
            columns.result,
            f"{cell!r} is no result; write {wanted}, or 1, 0.5 or 0 for the first arm, or give --values",
        )
    prompts = _prompts(sheet, columns, options)
    rows = slice(None) if is_used.all() else is_used
    first, second = (Labels(each.codes[rows], each.names).compacted() for each in (first, second))
    return _Rows(first, second, outcomes[rows], None if prompts is None else prompts[rows])


def _outcomes(sheet: Sheet, columns: _Columns, first: Labels, second: Labels, options: TableArguments) -> Ints:
    """A result is a side's word, one of its row's arms, a tie, or the first arm's score."""
    assert columns.result is not None
    sheet.account.taken.append(f"results from {sheet.header[columns.result]!r}")
    codes, cells = sheet.labels(columns.result).merged()
    words = dict(_WORDS)
    for side, column, outcome in zip(columns.sides or (), columns[:2], (WIN, LOSS), strict=False):
        is_numbered = side.isdecimal() and "2" not in cells
        words |= dict.fromkeys([keyword(sheet.header[column]), *[side] * (not is_numbered)], outcome)
    if words.get("2") == LOSS:  # Beside 1 and 2 for the sides, 0 is no win of the second.
        words["0"] = TIE
    meanings = [_meaning(cell, number, words) for cell, number in zip(cells, _numbers(cells), strict=True)]
    worth = values_of_words(options.values)
    if not set(worth.values()) <= set(SCORES):
        raise ValueError("in a table of votes, --values gives the first arm's score: 1, 0.5 or 0")
    stated = {word: SCORES.index(score) for word, score in worth.items()}
    meanings = [stated.get(spelling(cell), meaning) for cell, meaning in zip(cells, meanings, strict=True)]
    outcomes = cast(Ints, np.array([*meanings, _MISSING], np.int8).take(codes))
    names = {*first.names, *second.names}
    if columns.sides is not None and any(cell in names for cell in cells):
        named = np.full(len(codes), _UNKNOWN)
        for arms, outcome in ((first, WIN), (second, LOSS)):
            named[_is_same(arms, Labels(codes, cells))] = outcome
        return _by_name_or_side(sheet, columns.result, named, outcomes)
    return outcomes


def _from_marks(of_first: Ints, of_second: Ints) -> Ints:
    """Each side has a column that marks its wins with 1, so a row without a mark, or with two, is a tie."""
    worst = np.minimum(of_first, of_second)
    return np.where(worst < 0, worst, np.where(of_first == of_second, TIE, of_first))


def _is_same(one: Labels, other: Labels) -> Bools:
    """Mark the rows that have a label, and the same in both columns."""
    places = {name: code for code, name in enumerate(one.names)}
    translated = np.array([*(places.get(name, -2) for name in other.names), -2], one.codes.dtype)
    is_same: Bools = translated.take(other.codes) == one.codes
    return is_same


def _by_name_or_side(sheet: Sheet, column: int, by_name: Ints, by_side: Ints) -> Ints:
    """Arms may be called A and B, or 0 and 1. Take the one reading that fits all rows, and refuse if both do."""
    is_decisive = (by_side == WIN) | (by_side == LOSS)
    is_named = by_name != _UNKNOWN
    if (is_named & is_decisive & (by_name != by_side)).any() and not (is_named & (by_side == _UNKNOWN)).any():
        if (is_decisive & ~is_named).any():
            return by_side
        row = (is_named & is_decisive & (by_name != by_side)).argmax()
        names = "the arm of that name, or the arm in that seat"
        raise sheet.error(row, column, f"the winner could be {names}; rename the arms, or write the columns' names")
    return np.where(is_named, by_name, by_side)


def _numbers(cells: list[str]) -> list[float]:
    return to_numbers([cell.replace(",", ".").replace("½", "0.5") for cell in cells], ".").tolist()


def _meaning(cell: str, number: float, words: dict[str, int]) -> int:
    word = keyword(cell)
    if is_missing(cell):
        return _MISSING
    if word in words and (cell.isdecimal() or not word.isdecimal()):
        return words[word]
    if _TIE.fullmatch(word):
        return TIE
    return SCORES.index(number) if number in SCORES else _UNKNOWN


def _prompts(sheet: Sheet, columns: _Columns, options: TableArguments) -> pd.Series | None:
    stated = options.item_column
    found = sheet.called(_PROMPTS, columns[:3])[:1] if stated is None else sheet.find_all(stated)
    if not found:
        return None
    sheet.account.taken.append(f"prompts from {quoted(sheet.header[column] for column in found)}")
    cells = sheet.cells.iloc[:, found[0]]
    if len(found) == 1 and cells.dtype != object and sheet.name is None:  # A million labels are slow to list as text.
        return cells
    keys = sheet.keys(found)
    return pd.Series(keys, dtype=_KEYS).mask(keys == 0)


def _counted(parts: list[_Rows], sheets: list[Sheet], columns: _Columns, options: TableArguments, seed: int) -> Votes:
    names = sorted({name for part in parts for arms in part[:2] for name in arms.names})
    if not names:
        raise ValueError("the table holds no votes")
    size = checked_contestants(len(names))
    first, second = _places(names, [part.first for part in parts]), _places(names, [part.second for part in parts])
    outcomes = np.concatenate([part.outcomes for part in parts])
    rows = len(outcomes)
    notes = []
    prompts = [part.prompts for part in parts if part.prompts is not None]
    if prompts and len(prompts) < len(parts):
        raise ValueError("only some of the tables name each vote's prompt; add it to all, or give --item-column ''")
    cells = (first * size + second) * (LOST + 1) + outcomes
    seats = np.bincount(cells, minlength=size * size * (LOST + 1)).reshape(size, size, LOST + 1)
    if prompts:
        surplus = _surplus_on_prompts(pd.concat(prompts), first, second, cells, names, seed)
        np.subtract.at(seats.reshape(-1), cells[surplus], 1)
    if repeats := rows - int(seats.sum()):
        notes.append(
            f"Votes on one prompt are not independent, so each pair keeps one for each prompt, which leaves out "
            f"{repeats:,} (--item-column '' keeps all)"
        )
    is_mirrored = (seats == seats.transpose(1, 0, 2)[..., OPPOSITE]).all()
    if is_mirrored and columns.sides is None and columns.result is not None and not repeats:
        seats *= np.triu(np.ones((size, size), np.int64))[..., None]
        notes.append("Every row has its mirror image, so each vote counts once")
    accounts = [sheet.account for sheet in sheets]
    warn_of_typos(names, accounts, options)
    sentences = [
        f"Read {counted(size, 'arm')} and {counted(int(seats.sum()), 'vote')} in {counted(rows, 'row')}",
        *taken_and_left_out(accounts),
        *notes,
    ]
    reading = ". ".join(sentences) + "."
    return Votes(names, seats, columns.sides is not None, columns.result is not None, bool(prompts), reading)


def _places(names: list[str], parts: Iterable[Labels]) -> Ints:
    """Four bytes can number every outcome of every pair, and halve the time of each pass over the rows."""
    index = pd.Index(names, dtype=object)
    return np.concatenate([index.get_indexer(each.names).astype(np.int32).take(each.codes) for each in parts])


def _surplus_on_prompts(
    prompts: pd.Series, first: Ints, second: Ints, cells: Ints, names: list[str], seed: int
) -> Ints:
    """Return all but one of each pair's rows on each prompt. Any may be kept, and their order plays no part."""
    pairs = np.minimum(first, second) * len(names) + np.maximum(first, second)
    ids = prompts.to_numpy() if prompts.dtype == np.int64 else factorize(prompts)[0]
    rows = _possible_repeats(ids, pairs)
    rows = rows[prompts.iloc[rows].notna().to_numpy()]
    groups = pd.factorize(ids[rows])[0] * len(names) ** 2 + pairs[rows]
    order = np.lexsort((cells[rows], groups))
    rows = rows[order]
    _, starts, sizes = np.unique(groups[order], return_index=True, return_counts=True)
    heads = rows[starts]
    arm_keys = keys_of([f"{seed}:{name}" for name in names])
    lots = pd.util.hash_array(_keys_of_prompts(prompts.iloc[heads]) + arm_keys[first[heads]] + arm_keys[second[heads]])
    return np.delete(rows, starts + (lots % sizes.astype(np.uint64)).astype(np.int64))


def _possible_repeats(ids: Ints, pairs: Ints) -> Ints:
    """Return all rows that share their id and pair with another, and a few more. A hash table would be far slower."""
    hashes = ids.astype(np.uint32)
    hashes *= _ODD_FACTOR
    hashes += pairs.astype(np.uint32)
    in_order = np.sort(hashes)
    is_shared = np.zeros(_BUCKETS, bool)
    is_shared[in_order[1:][in_order[1:] == in_order[:-1]] & (_BUCKETS - 1)] = True
    return np.flatnonzero(is_shared.take(hashes & (_BUCKETS - 1)))


def _keys_of_prompts(prompts: pd.Series) -> Keys:
    """A label has the same key in every format, so the same votes are kept."""
    if prompts.dtype == _KEYS:
        return prompts.to_numpy(np.uint64)
    places, labels = pd.factorize(prompts)
    return keys_of([str(label).removesuffix(".0") for label in labels.tolist()])[places]

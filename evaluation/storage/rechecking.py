"""Whether episodes that other code has stored are the ones that this code plays.

Source cannot tell: a comment or a move changes it, and a new NumPy does not. So some episodes are played again.
"""

from collections.abc import Callable
from typing import Any

from bandit_envs.evaluation.analysis.measures import COLUMNS
from bandit_envs.evaluation.execution.rollout import Chunk
from bandit_envs.evaluation.execution.runner import Receive
from bandit_envs.evaluation.execution.schedule import Work
from bandit_envs.evaluation.planning.plan import Assignment
from bandit_envs.evaluation.storage.store import Store

Play = Callable[[list[Work], Receive], None]
_FIRST_EPISODES = 20
_WITH_EXTREMES = ("samples", "outcome", "regret", "loss", "max_pulls", "gap")


def differences(
    store: Store, assignments: dict[int, Assignment], seed: int, timeout: float | None, play: Play
) -> dict[int, str]:
    """For each entry whose episodes come out differently, the earliest difference, in words."""
    stored = {entry: _telling_rows(store, entry) for entry in assignments}
    works = {
        Work(assignments[entry], seed, _ranges(sorted(rows)), timeout): entry for entry, rows in stored.items() if rows
    }
    found: list[tuple[int, int, str]] = []

    def receive(work: Work, chunk: Chunk) -> None:
        entry = works[work]
        for row in chunk.rows:
            if difference := _difference(stored[entry][row[0]], row):
                found.append((row[0], entry, difference))
        if chunk.fault:
            found.append((chunk.fault.episode, entry, f"fails ({chunk.fault.message})"))

    if works:
        play(list(works), receive)
    return {entry: f"episode {episode} {words}" for episode, entry, words in sorted(found, reverse=True)}


def _telling_rows(store: Store, entry: int) -> dict[int, tuple[Any, ...]]:
    """The first episodes, and the extreme ones, where a change to a rare case would show."""
    rows = store.rows_by(entry, "episode", _FIRST_EPISODES)
    for column in _WITH_EXTREMES:
        rows += store.rows_by(entry, column, 1) + store.rows_by(entry, f"{column} DESC", 1)
    rows += store.rows_by(entry, "outcome <> 'undecided'", 1)  # which sorts between the other two
    return {row[0]: row for row in rows}


def _ranges(episodes: list[int]) -> list[range]:
    ranges: list[range] = []
    for episode in episodes:
        start = ranges.pop().start if ranges and ranges[-1].stop == episode else episode
        ranges.append(range(start, episode + 1))
    return ranges


def _difference(stored: tuple[Any, ...], played: tuple[Any, ...]) -> str | None:
    for column, old, new in zip(COLUMNS, stored, played, strict=True):
        if old != new and not (old is None and new != new):  # SQLite keeps NaN as NULL
            return "has another allocation" if column == "allocation" else f"has {column} {new} in place of {old}"
    return None

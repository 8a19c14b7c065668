"""All that is particular to logs of earlier versions. docs/stored-formats.md describes them.

Versions 2 to 4 differ from today's only by the events and the settings that they lack, whose defaults say what they
meant. Version 1 has nothing but rewards, under the arms' names.
"""

import json
from collections.abc import Iterable
from typing import Any

from bandit_envs.agents.best_arm.champion_race import RaceAgent
from bandit_envs.agents.best_arm.round_race import Race
from bandit_envs.evaluation.journal.history import History, Request
from bandit_envs.evaluation.journal.settings import Settings
from bandit_envs.evaluation.journal.sheet import Row, cell_of, whole_cell
from bandit_envs.evaluation.text import as_text
from bandit_envs.stopping.mixture import WEIGHTS

SEED_OF_VERSION_1 = 0  # It stored no settings, and this was the default.
_VERSION_WITH_ITEMS = 3  # Every row of this version is about an item.
_FIRST_WITH_ADDITIONS = 4
_FIRST_WITH_PAIR_CREDIT = 2  # This is a version of the agents.
_MOST_GAPS = 10**6


def version_of(row: Row) -> int:
    return whole_cell("format", row) if row["format"].strip() else 1


def event_of(row: Row) -> str:
    return row["event"].strip().lower() or "reward"


def is_about_an_item(row: Row) -> bool:
    version = version_of(row)
    return version == _VERSION_WITH_ITEMS or (version > _FIRST_WITH_ADDITIONS and bool(row["item"].strip()))


def detail_of_a_result(row: Row) -> dict[str, Any]:
    has_detail = version_of(row) >= _FIRST_WITH_ADDITIONS and row["detail"].strip()
    return json.loads(row["detail"]) if has_detail else {}


def moved_otherwise(agent: object, settings: Settings) -> bool:
    """Say whether this agent made other moves when the log began, so that the log cannot be replayed."""
    return settings.agent_version < _FIRST_WITH_PAIR_CREDIT and isinstance(agent, RaceAgent) and settings.epsilon > 0


def round_race_as_begun(race: Race, settings: Settings) -> Race:
    return race._replace(weights=WEIGHTS, hurdle=0.25) if settings.agent_version < _FIRST_WITH_PAIR_CREDIT else race


class Version1:
    """It tells which request a row of version 1 means, and which requests that version left no trace of."""

    def __init__(self, names: Iterable[str]) -> None:
        """A cell has lost its name's line breaks, so the names are needed to read it."""
        self._names: dict[str, list[str]] = {}
        self._ends: dict[str, int] = {}  # It has the pull after each arm's last one.
        for name in dict.fromkeys(names):
            self._names.setdefault(cell_of(name), []).append(name)

    def arm_in(self, cell: str) -> str:
        names = self._names.get(cell) or self._names.get(as_text(cell))
        if names is None:
            is_escaped = as_text(cell[1:]) == cell
            return cell[1:] if is_escaped else cell
        if len(names) > 1:
            raise ValueError(f"{cell!r} could be either of the arms {names[0]!r} and {names[1]!r}")
        return names[0]

    def note_reward(self, row: Row, request: Request) -> None:
        if not row["event"].strip():
            self._ends[request.arm] = max(self._ends.get(request.arm, 0), request.pull + 1)

    def complete(self, history: History) -> None:
        """An arm's requests were made in order, so a missing pull is an open request."""
        if sum(self._ends.values()) > len(history.rewards) + _MOST_GAPS:
            raise ValueError(f"more than {_MOST_GAPS:,} pulls are missing between its rows; is a pull mistyped?")
        history.began_unrecorded = bool(self._ends)
        for name, end in self._ends.items():
            history.asked.update(dict.fromkeys(Request(name, pull) for pull in range(end)))

"""From a log's rows to a history, and from a study's events to rows. docs/stored-formats.md describes them."""

import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, fields, replace
from typing import Any

from bandit_envs.evaluation.journal import migrations
from bandit_envs.evaluation.journal.history import DuelRequest, Ending, History, Request, Round, StudyWarning
from bandit_envs.evaluation.journal.migrations import Version1
from bandit_envs.evaluation.journal.past import KeptPast
from bandit_envs.evaluation.journal.settings import AGENT_VERSION, RESERVE, Settings, StudyOptions
from bandit_envs.evaluation.journal.sheet import COLUMNS, Row, Sheet, cell_of, number_cell, whole_cell
from bandit_envs.evaluation.text import as_text
from bandit_envs.inputs import checks
from bandit_envs.inputs.options import check_keywords
from bandit_envs.inputs.prices import checked_price
from bandit_envs.stopping.item_bets import Bet, Draw
from bandit_envs.tables.words import listed

VERSION = 5
_EVENTS = (
    "arm",
    "item",
    "past",
    "settings",
    "round",
    "draw",
    "ask",
    "redraw",
    "repeat",
    "reward",
    "lost",
    "late",
    "answer",
)
_SIDES = ("ceiling", "floor")
_OF_A_DUEL = re.compile(r'\{"+second"+:')  # This begins the detail of a duel's row, also as a CSV file quotes it.


def holds_duels(log: bytes) -> bool:
    return bool(_OF_A_DUEL.search(log.decode(errors="replace")))


class RowMaker:
    """It numbers arms and revisions after those that the log has."""

    def __init__(self, history: History, first_revision: int) -> None:
        self._numbers = {name: number for number, name in enumerate(history.arms)}
        self._revision = first_revision
        self._added = history.added
        self._retries = history.revisions[-1].retries if history.revisions else 0
        self._labels = list(history.items.values())
        self._arms = history.revisions[-1].arms if history.revisions else ()
        self._past = history.revisions[-1].past if history.revisions else None

    def items(self, items: dict[str, str]) -> Iterator[Row]:
        """Each item has a row, since one cell of a spreadsheet could not hold them all."""
        self._labels = list(items.values())
        for pull, (key, label) in enumerate(items.items()):
            yield self._row("item", pull=pull, item=as_text(label), detail=json.dumps({"key": key, "label": label}))

    def settings(self, settings: Settings, scored_rounds: int) -> list[Row]:
        rows = []
        self._numbers = dict(self._numbers)  # A copy of this maker keeps its own.
        self._arms = settings.arms
        self._added = settings.added
        self._retries = settings.retries
        for name in settings.arms:
            if name not in self._numbers:
                self._numbers[name] = len(self._numbers)
                rows.append(self._row("arm", arm_number=self._numbers[name], detail=json.dumps({"name": name})))
        self._revision += 1
        present = set(settings.arms)
        left_out = [number for name, number in self._numbers.items() if name not in present]
        detail = {"revision": self._revision} | asdict(replace(settings, past=None))
        detail |= {"arms": len(self._numbers), "left_out": left_out, "past": settings.past and settings.past.n_totals}
        if settings.past and settings.past != self._past:
            rows += self._past_rows(settings.past)
        self._past = settings.past
        return [*rows, self._row("settings", detail=json.dumps(detail | {"scored_rounds": scored_rounds}))]

    def _past_rows(self, past: KeptPast) -> Iterator[Row]:
        """Each total has a row, since one cell of a spreadsheet could not hold them all."""
        owners: list[dict[str, object]] = [{"arm_number": self._numbers[name]} for name in past.arms]
        owners += [{"pull": pull} for pull in past.items]
        for owner, (count, total) in zip(owners, [*past.arms.values(), *past.items.values()], strict=True):
            yield self._row(
                "past", **owner, detail=json.dumps({"revision": self._revision, "count": count, "sum": total})
            )

    def round(self, plan: Round) -> Row:
        calls = [self._numbers[name] for name in plan.calls]
        detail = {"number": plan.number, "champion": self._numbers[plan.champion], "calls": calls}
        return self._row("round", detail=json.dumps(detail, separators=(",", ":")))

    def draw(self, number: int, draw: Draw) -> Row:
        detail: dict[str, Any] = {"revision": self._revision, "number": number}
        if draw.is_chosen:
            detail |= {"weight": draw.weight, "total_weight": draw.total_weight}
            detail |= {side: bet._asdict() for side in _SIDES if (bet := getattr(draw, side))}
        return self.request("draw", Request(self._arms[draw.arm], draw.item)) | {"detail": json.dumps(detail)}

    def repeat(self, request: Request, number: int) -> Row:
        return self.request("repeat", request) | {"detail": json.dumps({"number": number})}

    def request(self, event: str, request: Request, reward: float | None = None) -> Row:
        row = self._row(
            event,
            arm=cell_of(request.arm),
            pull=request.pull,
            reward="" if reward is None else repr(reward),
            arm_number=self._numbers[request.arm],
            item=as_text(self._labels[request.pull]) if self._labels else "",
        )
        detail: dict[str, Any] = {"second": request.second} if isinstance(request, DuelRequest) else {}
        if self._added and event in ("reward", "lost"):
            detail["added"] = self._added
        if event == "lost":
            detail["retries"] = self._retries
        return row | {"detail": json.dumps(detail)} if detail else row

    def ending(self, ending: Ending) -> Row:
        detail = {
            "revision": self._revision,
            "arms": [self._numbers[name] for name in listed(ending.answer)],
            "claim": ending.claim,
            "stops_itself": ending.stops_itself,
            "second_test": ending.is_second_test,
        }
        return self._row("answer", detail=json.dumps(detail))

    def _row(self, event: str, **cells: object) -> Row:
        return {"event": event, "format": str(VERSION)} | {column: str(cell) for column, cell in cells.items()}


class RowReader:
    """The order of the rows does not matter, since a spreadsheet may sort them."""

    def __init__(self, cells: Sheet, given_arms: Iterable[str] = ()) -> None:
        """`given_arms` tell which arm a row of version 1 means: its cell has lost line breaks."""
        self.history = History()
        self.last_revision = 0
        self._last_deleted = 0
        self.repeats = 0  # This many rewards were in an earlier row already.
        self._names: dict[int, str] = {}
        self._items: dict[int, tuple[str, str]] = {}  # It has the key and the label at each pull.
        self._revisions: dict[int, Settings] = {}
        self._scored_before: dict[int, int] = {}
        self._rounds: dict[int, Round] = {}
        self._draws: dict[int, dict[int, Draw]] = {}  # It has each revision's draws, by their numbers.
        self._pasts: dict[int, KeptPast] = {}  # Each is under the first revision that had it.
        rows = _by_event(cells)
        _read_each(rows["arm"], self._read_arm)
        self._list_arms()
        self._version_1 = Version1([*self.history.arms, *given_arms])
        _read_each(rows["item"], self._read_item)
        self._list_items()
        _read_each(rows["past"], self._read_past)
        _read_each(rows["settings"], self._read_settings)
        _read_each(rows["round"], self._read_round)
        of_requests = [*rows["ask"], *rows["redraw"], *rows["reward"], *rows["lost"]]
        _read_each([each for each in of_requests if _OF_A_DUEL.match(each[1]["detail"])], self._read_duel)
        self._list_rounds()
        _read_each(rows["draw"], self._read_draw)
        _read_each(rows["ask"], self._read_ask)
        _read_each(rows["redraw"], self._read_redraw)
        _read_each(rows["repeat"], self._read_repeat)
        _read_each(rows["reward"], self._read_reward)
        _read_each(rows["lost"], self._read_loss)
        _read_each(rows["answer"], self._read_answer)
        self.history.revisions = [self._revisions[number] for number in sorted(self._revisions)]
        self.history.draws = [self._draws.get(number, {}) for number in sorted(self._revisions)]
        self.history.scored_before = [self._scored_before[number] for number in sorted(self._revisions)]
        self.history.revive_lost_cells(max([0, *(each.retries for each in self.history.revisions)]))
        self._version_1.complete(self.history)
        self.last_revision = max(self.last_revision, self._last_deleted)

    def _list_arms(self) -> None:
        for number in range(len(self._names)):
            if number not in self._names:
                raise ValueError(f"the row that names arm_number {number} is missing")
            self.history.arms.append(self._names[number])

    def _list_items(self) -> None:
        for pull in range(len(self._items)):
            if pull not in self._items:
                raise ValueError(f"the row that names the item of pull {pull} is missing")
            key, label = self._items[pull]
            if key in self.history.items:
                raise ValueError(f"the item {label!r} has two places in the order; were two logs joined?")
            self.history.items[key] = label

    def _list_rounds(self) -> None:
        for number in range(len(self._rounds)):
            if number not in self._rounds:
                raise ValueError(f"the row of {'duel' if self.history.has_duels else 'round'} {number} is missing")
            self.history.rounds.append(self._rounds[number])

    def _read_round(self, row: Row) -> None:
        detail = json.loads(row["detail"])
        number = checks.integer("number", detail["number"], 0)
        plan = Round(number, self._names[detail["champion"]], [self._names[arm] for arm in detail["calls"]])
        rivals = [name for name in plan.calls if name != plan.champion]
        if len(set(rivals)) < len(rivals):
            raise ValueError(f"round {number} calls a rival twice, which no study does")
        if self._rounds.setdefault(number, plan) != plan:
            raise ValueError(f"round {number} has two plans; were two logs joined?")

    def _read_duel(self, row: Row) -> None:
        (first, number), second = self._request(row), json.loads(row["detail"])["second"]
        if second == first or second not in self._names.values():
            raise ValueError(f"its second arm, {second!r}, is not one of the study's other arms")
        duel = Round(number, first, [first, second])
        if self._rounds.setdefault(number, duel) != duel:
            raise ValueError(f"duel {number} has two pairs of arms; were two logs joined?")
        self.history.has_duels = True

    def _read_draw(self, row: Row) -> None:
        detail, request = json.loads(row["detail"]), self._request(row)
        revision = checks.integer("revision", detail["revision"], 1)
        if "weight" in detail:
            self.history.chosen.add(request)
        if revision not in self._revisions:  # It was deleted, and its draws must not pass for a later revision's.
            self._last_deleted = max(self._last_deleted, revision)
            return
        number = checks.integer("number", detail["number"], 0)
        draw = _draw_from(detail, self._revisions[revision].arms.index(request.arm), request.pull)
        if self._draws.setdefault(revision, {}).setdefault(number, draw) != draw:
            raise ValueError(f"draw {number} has two rows that differ; were two logs joined?")

    def _read_item(self, row: Row) -> None:
        detail = json.loads(row["detail"])
        item = (str(detail["key"]), str(detail["label"]))
        if self._items.setdefault(whole_cell("pull", row), item) != item:
            raise ValueError(f"pull {row['pull']} has two items; were two logs joined?")

    def _read_arm(self, row: Row) -> None:
        name = json.loads(row["detail"])["name"]
        if not isinstance(name, str):
            raise ValueError(f"an arm's name must be text, not {name!r}")
        if self._names.setdefault(whole_cell("arm_number", row), name) != name:
            raise ValueError(f"arm_number {row['arm_number']} has two names; were two logs joined?")

    def _read_past(self, row: Row) -> None:
        detail = json.loads(row["detail"])
        past = self._pasts.setdefault(checks.integer("revision", detail["revision"], 1), KeptPast({}, {}))
        total = checks.integer("count", detail["count"], 1), checks.number("sum", detail["sum"])
        if row["arm_number"].strip():
            past.arms[self._names[whole_cell("arm_number", row)]] = total
        else:
            past.items[whole_cell("pull", row)] = total

    def _past_at(self, revision: int, n_totals: int) -> KeptPast:
        past = self._pasts.get(max((each for each in self._pasts if each <= revision), default=0), KeptPast({}, {}))
        if past.n_totals != n_totals:
            raise ValueError(f"its study's past has {n_totals:,} rows, and the log has {past.n_totals:,} of them")
        return past

    def _read_settings(self, row: Row) -> None:
        detail = json.loads(row["detail"])
        revision = checks.integer("revision", detail.pop("revision"), 1)
        self._scored_before[revision] = checks.integer("scored_rounds", detail.pop("scored_rounds", 0), 0)
        left_out = set(detail.pop("left_out"))
        arms = [self._names[number] for number in range(detail.pop("arms")) if number not in left_out]
        n_totals = detail.pop("past", None)
        settings = replace(_settings_from(detail, arms), past=self._past_at(revision, n_totals) if n_totals else None)
        if (n_items := settings.n_items or 0) != len(self._items):
            raise ValueError(f"its study has {n_items:,} items, and the log has rows for {len(self._items):,}")
        self._revisions[revision] = settings
        self.last_revision = max(self.last_revision, revision)

    def _read_ask(self, row: Row) -> None:
        self.history.asked[self._request(row)] = None

    def _read_redraw(self, row: Row) -> None:
        self._read_ask(row)
        self.history.redrawn.add(self._request(row))

    def _read_repeat(self, row: Row) -> None:
        self._read_ask(row)
        number, request = checks.integer("number", json.loads(row["detail"])["number"], 1), self._request(row)
        self.history.repeats[request] = max(number, self.history.repeats.get(request, 0))

    def _read_reward(self, row: Row) -> None:
        request = self._request(row)
        reward = number_cell("reward", row)
        if request in self.history.rewards:
            self.repeats += 1
        else:
            self.history.rewards[request] = reward
            self._read_stage(request, row)
        self._version_1.note_reward(row, request)

    def _read_loss(self, row: Row) -> None:
        request = self._request(row)
        if request in self.history.rewards:
            self.history.redrawn.add(request)
            return
        retries = checks.integer("retries", json.loads(row["detail"])["retries"], 0)
        if retries >= self.history.lost.get(request, 0):
            self.history.lost[request] = retries
            self._read_stage(request, row)

    def _read_stage(self, request: Request, row: Row) -> None:
        detail = migrations.detail_of_a_result(row)
        if "added" in detail:
            self.history.stages[request] = checks.integer("added", detail["added"], 1)

    def _read_answer(self, row: Row) -> None:
        detail = json.loads(row["detail"])
        if detail["revision"] == self.last_revision:
            names = [self._names[number] for number in detail["arms"]]
            answer = names[0] if self._revisions[self.last_revision].names_one_arm else names
            self.history.ending = Ending(
                answer, str(detail["claim"]), bool(detail["stops_itself"]), bool(detail.get("second_test"))
            )
        elif not self._revisions:  # They were deleted, and this answer must not pass for a later revision's.
            self.last_revision = max(self.last_revision, detail["revision"])

    def _request(self, row: Row) -> Request:
        pull = whole_cell("pull", row)
        if self._items and pull >= len(self._items):
            raise ValueError(f"its pull is {pull}, and the log has only {len(self._items):,} items")
        if row["arm_number"].strip():  # A spreadsheet turns names such as 007 and 3.10 into other numbers.
            return Request(self._names[whole_cell("arm_number", row)], pull)
        return Request(self._version_1.arm_in(row["arm"]), pull)

    def warning(self) -> StudyWarning | None:
        if not self.repeats:
            return None
        return StudyWarning(f"{self.repeats:,} rows of the log repeat an earlier row's arm and pull, and are not used")


def _settings_from(detail: dict[str, Any], arms: list[str]) -> Settings:
    check_keywords(detail, [each.name for each in fields(Settings)])
    n_items = None if detail.get("n_items") is None else checks.integer("n_items", detail["n_items"], 1)
    seen_items = (checks.integer("seen_items", each, 0, n_items or 0) for each in detail.get("seen_items", ()))
    first_prices = detail.get("first_prices")
    return replace(
        Settings.of(StudyOptions.pick(detail | {"max_spend": None}), arms, n_items),  # Added arms may pass a round.
        max_spend=detail.get("max_spend"),
        first_prices=None if first_prices is None else tuple(checked_price("an arm", each) for each in first_prices),
        added=checks.integer("added", detail.get("added", 0), 0),
        seen_items=tuple(seen_items),
        reserve=checks.number("reserve", detail.get("reserve", 0.0), 0, RESERVE),
        agent_version=checks.integer("agent_version", detail.get("agent_version", 1), 1, AGENT_VERSION),
    )


def _draw_from(detail: dict[str, Any], arm: int, item: int) -> Draw:
    def positive(record: dict[str, Any], *keys: str) -> list[float]:
        return [checks.number(key, record[key], sys.float_info.min) for key in keys]

    if "weight" not in detail:
        return Draw(arm, item)
    weight, total_weight = positive(detail, "weight", "total_weight")
    ceiling, floor = (Bet(*positive(detail[side], *Bet._fields)) if side in detail else None for side in _SIDES)
    return Draw(arm, item, weight, total_weight, ceiling, floor)


def _by_event(cells: Sheet) -> dict[str, list[tuple[int, Row]]]:
    rows: dict[str, list[tuple[int, Row]]] = {event: [] for event in _EVENTS}
    about_an_item = 0
    for number, line in cells.rows.items():
        row = dict(zip(COLUMNS, line, strict=False))
        if not "".join(row.values()).strip():  # It holds only a note.
            continue
        with _blaming(number):
            if migrations.version_of(row) > VERSION:
                raise ValueError(f"it has format version {row['format']}, and this release reads up to {VERSION}")
            event = checks.choice("event", migrations.event_of(row), _EVENTS)
        rows[event].append((number, row))
        if migrations.is_about_an_item(row):
            about_an_item = about_an_item or number
    if about_an_item and not rows["item"]:  # Its rewards must not pass for those of independent arms.
        raise ValueError(f"row {about_an_item}: it is about an item, and the rows that name the items are missing")
    return rows


def _read_each(rows: list[tuple[int, Row]], read: Callable[[Row], None]) -> None:
    for number, row in rows:
        with _blaming(number):
            read(row)


@contextmanager
def _blaming(number: int) -> Iterator[None]:
    try:
        yield
    except (json.JSONDecodeError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise ValueError(f"row {number}: its detail or arm_number is not as the study wrote it ({error!r})") from None
    except ValueError as error:
        raise ValueError(f"row {number}: {error}") from None

"""A study's requests: which to hand out, which are open, and what became of each. Everything goes to the log first."""

import warnings
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain, islice
from typing import Any

from bandit_envs.evaluation.journal.history import DuelRequest, Request, StudyWarning, harmless_loss
from bandit_envs.evaluation.journal.items import GivenItems
from bandit_envs.evaluation.journal.log import Log, NoLog
from bandit_envs.evaluation.study.defaults import check_playable
from bandit_envs.evaluation.study.notes import repeated_rewards
from bandit_envs.evaluation.study.rewards import Key
from bandit_envs.evaluation.study.state import StudyState
from bandit_envs.evaluation.verdict.verdict import Decision
from bandit_envs.inputs import checks
from bandit_envs.inputs.arguments import FilePath
from bandit_envs.stopping.mixture import BURN_IN

_BATCHES_OF_PATIENCE = 4
_CALLS_OF_PATIENCE = 32  # A call may take this many times as long as the others, before they wait for it.


class Dispatcher:
    """It is not safe for several threads. `Study` guards it with a lock."""

    def __init__(self, state: StudyState, log: Log, items: GivenItems | None, labels: list[str], retries: int) -> None:
        self.state = state
        self.log = log
        self.items = items
        self.retries = retries  # This run allows these, while the settings keep the most of any run.
        self._least_patience = 100  # This many rewards may always come in behind an open request.
        self._is_run_by_calls = False  # The package then makes the calls, and its user can tell no result.
        places = state.places
        inherited = [(places[name], pull) for name, pull in log.history.open_requests if name in places]
        self.open = dict.fromkeys(inherited)  # These are neither told nor lost, and in the order of asking.
        self._unattended = dict(self.open)  # Nobody is known to be working on these, as after a restart.
        self._retried: dict[Key, None] = {}  # These are handed out again, before any other.
        self._labels = labels
        self._schedule = state.game.schedule()
        self._batch = 0  # These are the requests since the last reward.
        self._largest_batch = 0
        self._warned_of: set[str | Key] = set()
        self.advance()

    @property
    def is_done(self) -> bool:
        return self.state.is_over or (self.state.is_spent and not self._under_way)

    def prepare_for_calls(self, concurrency: int) -> None:
        self._is_run_by_calls = True
        self._least_patience = max(self._least_patience, _CALLS_OF_PATIENCE * concurrency)

    def ask(self, count: int) -> list[Request]:
        if self._unattended and not (self.is_done or self.state.lacks_money):
            self._settle_unattended()
        self.advance()
        requests: list[Request] = []
        while not self.is_done and (affordable := min(count - len(requests), self.state.ledger.sure_calls)):
            requests += (handed_out := self._hand_out(affordable))
            if len(handed_out) < affordable:
                break
        return requests

    def pay_for_a_retry(self, request: Request) -> bool:
        """Say whether a failed call may be made again. If not, its request stays pending, for a run with more money."""
        key = self._key(request)
        if self.state.lacks_money:
            self._queue_again([key])
            return False
        self._pay_again([key])
        return True

    def item(self, request: Request) -> Any:
        if self.items is None:
            raise ValueError("this study has no items; give Study(..., items=...) to score all arms on the same ones")
        _, pull = self._key(request)
        return self.items[pull]

    def arguments(self, request: Request) -> tuple[Any, ...]:
        """Return what the function of a request's arm is called with."""
        if isinstance(request, DuelRequest):
            return (request.second,)
        return () if self.items is None else (self.item(request),)

    def checked_reward(self, request: Request, reward: Any) -> float:
        return self.state.checked(self.describe(request), reward)

    def tell(self, request: Request, reward: float) -> None:
        key = self._untold(request)
        request = self.state.request(*key)
        value = self.checked_reward(request, reward)
        if self.state.told.is_lost(*key):
            self.log.noted("late", [request], value)
            self._warn_once("late", f"{request!r} was given up, so its result does not count")
            return
        self.log.noted("reward", [request], value)
        if key not in self.open:  # It was evaluated without being asked for.
            self.state.charge([key])
        self.state.add(*key, value)
        self._close(key)
        self.advance()

    def give_up(self, request: Request) -> None:
        key = self._pending(request)
        if self.state.game.counts_losses:
            self._lose([key])
        elif self.state.is_over:  # Nothing will be drawn again, so the answer needs no condition.
            self._retried.pop(key, None)
            self._unattended[key] = None
        else:
            self._draw_again([key])
        self.advance()

    def retry(self, request: Request) -> None:
        key = self._pending(request)
        self._warn_of_redraws([key])
        self._draw_again([key])

    def add_arm(self, name: str, price: float | None, stated_budget: int | None) -> None:
        pulls = chain(*self.state.told.by_pull, (pull for _, pull in self.open))
        settings = self.state.settings.with_arm(name, price, stated_budget, seen_items=max(pulls, default=-1) + 1)
        check_playable(settings)
        self.log.revised(settings, self.state.game.scored_rounds)
        self.state.add_arm(settings)
        self._schedule = self.state.game.schedule()
        self.advance()

    @property
    def has_log(self) -> bool:
        return not isinstance(self.log, NoLog)

    def save(self, path: FilePath) -> None:
        if not isinstance(self.log, NoLog):
            raise ValueError("this study has a log already, which holds all that it has had")
        if self.items is not None:
            self.items.check_storable()
        self.log = self.log.saved_as(path, self.requests(self.open))
        self.advance()

    def advance(self) -> None:
        state = self.state
        state.game.advance()
        with suppress(OSError):  # No request is handed out before this has worked.
            self._log_draws()
        if ending := state.ending:
            self.log.ended(ending)
        if self.is_done and not self._under_way:
            self.log.release()
        if objection := state.objection:
            self._warn_once("objection", f"{objection}. This study will give no answer")
        if state.told.constant_for and "constant" not in self._warned_of and (doubt := state.doubt):
            self._warn_once("constant", f"{doubt}. The study ends undecided once an arm has {BURN_IN:,} equal rewards")
        if arms := state.told.repeating:
            state.told.repeating = []
            if repeated := repeated_rewards(state.settings, state.told, arms):
                self._warn_once("repeated", repeated)

    def decision(self) -> Decision:
        return self.state.decision(is_done=self.is_done)

    def describe(self, request: Request) -> str:
        if isinstance(request, DuelRequest):
            return f"{request.first!r} against {request.second!r}"
        on_item = f" on the item {self._labels[request.pull]!r}" if self._labels else ""
        return repr(request.arm) + on_item

    def requests(self, keys: Iterable[Key]) -> list[Request]:
        return [self.state.request(*key) for key in keys]

    @property
    def _under_way(self) -> int:
        unaffordable = len(self._retried) if self.state.lacks_money else 0
        return len(self.open) - len(self._unattended) - unaffordable

    @property
    def _is_stalled(self) -> bool:
        """This says that so many rewards came in behind an open request that more could well be wasted."""
        patience = max(self._least_patience, self._schedule.used, _BATCHES_OF_PATIENCE * self._largest_batch)
        return self._schedule.unused > patience

    def _hand_out(self, count: int) -> list[Request]:
        new_rounds = self.state.game.unlogged_rounds
        again = list(islice(self._retried, count))
        room = min(count - len(again), self.state.settings.budget - self.state.told.spent - len(self.open))
        try:
            new = self._schedule.propose(max(room, 0), self.open.__contains__, runs_ahead=not self._is_stalled)
            # Quick calls run far ahead of one that merely waits for its thread, so a run warns only of a long wait.
            if len(again) + len(new) < count and self._is_stalled and not self._is_run_by_calls:
                self._warn_of_a_stall()
            self._log_draws()
            self._pay_again(again)
            self.log.asked(self.requests(new), new_rounds)
        except BaseException:
            self._schedule.rewind()
            raise
        new_rounds.clear()
        for key in again:
            del self._retried[key]
        self.open.update(dict.fromkeys(new))
        self.state.charge(new)
        self._batch += len(again) + len(new)
        self._largest_batch = max(self._largest_batch, self._batch)
        return self.requests(again + new)

    def _pay_again(self, keys: list[Key]) -> None:
        if keys and self.state.settings.prices:
            ledger, requests = self.state.ledger, self.requests(keys)
            self.log.repeated({request: ledger.repeats[request] + 1 for request in requests})
            ledger.repeats.update(requests)
            self.state.charge(keys)

    def _log_draws(self) -> None:
        if draws := self.state.game.unlogged_draws:
            self.log.drawn(draws)
            draws.clear()

    def _settle_unattended(self) -> None:
        """Deal with the requests that a crash cut off. Within `retries`, that was one attempt of each."""
        keys = list(self._unattended)
        if self.retries:
            self._queue_again(keys)
        elif self.state.game.counts_losses:
            advice = "" if self._is_run_by_calls else " Next time, tell any results of `pending` before you ask."
            lost = f"requests that were open at the restart are lost, and count against the claim: {len(keys):,}."
            self._warn_once("lost", lost + advice)
            self._lose(keys)
        else:
            self._warn_of_redraws(keys)
            self._draw_again(keys)

    def _lose(self, keys: list[Key]) -> None:
        self.log.noted("lost", self.requests(keys))
        for key in keys:
            self.state.told.lose(*key)
            self._close(key)

    def _draw_again(self, keys: list[Key]) -> None:
        self.log.noted("redraw", self.requests(keys))
        self.state.redrawn.update(self.requests(keys))
        self._queue_again(keys)

    def _queue_again(self, keys: list[Key]) -> None:
        for key in keys:
            self._unattended.pop(key, None)
            self._retried[key] = None

    def _close(self, key: Key) -> None:
        for requests in (self.open, self._unattended, self._retried):
            requests.pop(key, None)
        self._batch = 0
        self.state.game.hear_of(key[0])

    def _warn_of_redraws(self, keys: list[Key]) -> None:
        self._warn_once(
            "redraw",
            f"{self.describe(self.state.request(*keys[0]))} is asked for again; requests without a result: "
            f"{len(keys):,}. The guarantee now holds only if each {harmless_loss(on_items=self.state.is_on_items)}",
        )

    def _warn_of_a_stall(self) -> None:
        first, *others = self._schedule.awaited()
        more = f" and {len(others):,} more" if others else ""
        self._warn_once(
            first,
            f"the study waits for {self.state.request(*first)}{more}, and asks for nothing new until then. "
            "Tell its reward, or call give_up() on it if it is lost",
        )

    def _warn_once(self, topic: str | Key, message: str) -> None:
        if topic not in self._warned_of:
            self._warned_of.add(topic)
            warnings.warn(message, StudyWarning, stacklevel=5)

    def _untold(self, request: Request) -> Key:
        arm, pull = self._key(request)
        if self.state.told.knows(arm, pull) and not self.state.told.is_lost(arm, pull):
            raise ValueError(f"pull {pull} of {self.state.settings.arms[arm]!r} was told already")
        return arm, pull

    def _pending(self, request: Request) -> Key:
        key = self._untold(request)
        if key not in self.open:
            raise ValueError(f"{request!r} is not pending")
        return key

    def _key(self, request: Request) -> Key:
        settings = self.state.settings
        try:
            name, pull = request
            arm = self.state.places[name]
            if (arm, pull) not in self.open:
                checks.integer("pull", pull, 0, (settings.n_items or settings.budget) - 1)
                if settings.runs_in_rounds and not self.state.told.knows(arm, pull):
                    raise KeyError  # A reward counts only at the place that its round drew for it.
            pull = int(pull)
        except (TypeError, ValueError, KeyError):
            raise ValueError(f"{request!r} is no request of this study: pass what ask() returned") from None
        return arm, pull

"""Ask and tell: the game, with rewards that come from outside."""

import os
import threading
import warnings
from collections.abc import Iterable
from itertools import chain
from typing import Any, overload

from bandit_envs.evaluation.live.decision import Decision
from bandit_envs.evaluation.live.dispatcher import Dispatcher, Schedule
from bandit_envs.evaluation.live.given_items import GivenItems
from bandit_envs.evaluation.live.guarantees import harmless_loss
from bandit_envs.evaluation.live.history import Request, StudyWarning
from bandit_envs.evaluation.live.live_game import LiveGame
from bandit_envs.evaluation.live.log import Log, NoLog
from bandit_envs.evaluation.live.move_schedule import MoveSchedule
from bandit_envs.evaluation.live.rounds import RoundGame
from bandit_envs.evaluation.live.settings import checked_names, checked_settings
from bandit_envs.evaluation.live.study_defaults import (
    check_playable,
    default_seed,
    name_of,
    noise_or_the_logs,
    with_its_agent,
)
from bandit_envs.evaluation.live.study_game import Key
from bandit_envs.evaluation.live.study_notes import repeated_rewards
from bandit_envs.evaluation.live.study_state import StudyState
from bandit_envs.evaluation.planning.plan import entrants_of
from bandit_envs.game.guarantee import Guarantee
from bandit_envs.inputs import checks
from bandit_envs.stopping.mixture import BURN_IN

_LARGEST_BATCH = 10**6


class Study:
    """Find the best of some named arms, the top `k` or those above a `threshold`, with evaluations that you make.

    Rewards may be told late, in batches, in any order and from any thread. They are used in the order in which they
    were asked for, so the guarantee holds even if a delay depends on the reward. Evaluate the requests in the order
    given, or in one that ignores their arms.

    Args:
        arms: The arms' names.
        bounds: The lowest and highest possible reward. Give this, `sigma` or `by="wins"`, unless the log holds them.
        clip: Whether a reward outside the bounds counts as the nearest bound, in place of being refused. The answer is
            then about the clipped rewards. This suits revenue and total time.
        by: "wins" asks which arm is ahead of each other in most rounds, and needs no bounds. This suits timings. The
            default is "mean", or the log's.
        sigma: The sub-Gaussian scale of the noise, or "unknown", which makes the guarantee approximate.
        delta: The chance of a wrong answer that is allowed.
        epsilon: How far from the best an answer may be and still be right.
        budget: The most requests to pay for. Default: the log's; else 10,000 an arm and, with an epsilon, at least a
            million; with items, all cells.
        k: Asks for the top k arms, as a list, in place of the best one.
        minimize: Whether lower is better, as for costs and losses.
        agent: What chooses the arms and stops: a spec, an agent or its class. Default: the log's; else `round-race`
            for the best arm with bounds, and otherwise `auto`'s proved choice. An object of your own class serves one
            study at a time.
        seed: Seeds the order of the requests and of the items, and the tie-breaks. Default: the log's, or a fresh one.
        log: A CSV file that keeps every request and reward. If it exists, the study goes on from it.
        items: What all arms are scored on, such as a benchmark's questions: any sequence, or a DataFrame, whose rows
            are the items. All arms take them in one random order, and none takes an item twice. It needs `bounds`.
        target: With items, what the answer is about: "table" (the default), the mean over these items, or
            "population", the mean over all that they were drawn from.
        threshold: Asks for the arms whose means are above it, as a list. It takes no `k`, `minimize` or `items`.

    Raises:
        ValueError: If an argument is not valid, or the log is another study's or is being written by another process.

    Example:
        >>> import numpy as np
        >>> from bandit_envs.evaluation import Study
        >>> rng = np.random.default_rng(0)
        >>> rates = {"terse": 0.9, "polite": 0.4}
        >>> study = Study(rates, bounds=(0, 1))
        >>> while requests := study.ask(10):
        ...     for request in requests:
        ...         study.tell(request, rng.random() < rates[request.arm])
        >>> study.result.answer
        'terse'
    """

    _retries = 0  # A subclass that makes the calls says how often it repeats one that fails.
    _on_lost_results = " Next time, tell any results of `pending` that you have before you ask."

    def __init__(
        self,
        arms: Iterable[str],
        *,
        bounds: tuple[float, float] | None = None,
        clip: bool = False,
        by: str | None = None,
        sigma: float | str | None = None,
        delta: float = 0.05,
        epsilon: float = 0.0,
        budget: int | None = None,
        k: int | None = None,
        minimize: bool = False,
        agent: Any = None,
        seed: int | None = None,
        log: str | os.PathLike[str] | None = None,
        items: Any = None,
        target: str | None = None,
        threshold: float | None = None,
    ) -> None:
        names = checked_names(arms)
        chosen = entrants_of([agent])[0] if agent else None
        self._stated_budget = budget
        self._items = None if items is None else GivenItems(items)
        if self._items is not None and log is not None:
            self._items.check_storable()
        self._log = NoLog() if log is None else Log(log, names)
        with self._log.released_on_error():
            history = self._log.history
            with self._log.blamed():
                history.check_items(self._items)
            settings = checked_settings(
                names,
                **noise_or_the_logs(history, bounds=bounds, sigma=sigma, clip=clip, by=by),
                delta=delta,
                epsilon=epsilon,
                budget=budget,
                k=k,
                minimize=minimize,
                agent=name_of(chosen),
                seed=default_seed(history) if seed is None else seed,
                n_items=None if self._items is None else len(self._items),
                target=target,
                threshold=threshold,
                retries=self._retries,
            )
            settings, entrant = with_its_agent(settings, chosen, history)
            if history.revisions:
                settings = settings.with_budget_after(history.revisions[-1], budget)
            with self._log.blamed():
                settings = history.continued_by(settings)
            history.revive_lost_cells(settings.retries)
            self._state = StudyState(settings, entrant, history)
            order = {} if self._items is None else self._items.arrange(history.items, settings.seed)
            self._labels = list(order.values())
            self._log.begin(settings, order, self._state.game.scored_before_opening)
        places = self._state.places
        inherited = [(places[name], pull) for name, pull in history.open_requests if name in places]
        self._dispatcher = Dispatcher(self._new_schedule(), self._state.told, inherited)
        self._lock = threading.RLock()
        self._warned_of: set[str | Key] = set()
        self._advance()

    @overload
    def ask(self) -> Request | None: ...
    @overload
    def ask(self, count: int) -> list[Request]: ...
    def ask(self, count: int | None = None) -> Request | list[Request] | None:
        """Ask which evaluation to make next. Requests that were open before a restart are first given up.

        Args:
            count: Asks for a list of up to this many requests, in place of one. The most is a million.

        Returns:
            A request, or a list of them. None, or an empty list, means that the study is done, or that it waits for
            the rewards of `pending`.
        """
        wanted = 1 if count is None else checks.integer("count", count, 1, _LARGEST_BATCH)
        with self._lock:
            if self._dispatcher.unattended and not self.done:
                self._settle_unattended()
            self._advance()
            requests = [] if self.done else self._hand_out(wanted)
        return requests if count is not None else next(iter(requests), None)

    def item(self, request: Request) -> Any:
        """The item on which a request's arm is to be scored. A DataFrame's row comes as a Series.

        Args:
            request: What `ask` returned.

        Raises:
            ValueError: If the study has no items, or the request is not this study's.

        Example:
            >>> from bandit_envs.evaluation import Study
            >>> study = Study(["small", "large"], items=["2 + 2", "7 * 8", "9 - 4"], bounds=(0, 1))
            >>> first, second = study.ask(2)
            >>> study.item(first) == study.item(second)
            True
        """
        if self._items is None:
            raise ValueError("this study has no items; give Study(..., items=...) to score all arms on the same ones")
        _, pull = self._key(request)
        return self._items[pull]

    def tell(self, request: Request, reward: float) -> None:
        """Record a reward. It is in the log when this returns. That of a request that was given up does not count.

        Args:
            request: What `ask` returned.
            reward: The evaluation's result: any finite scalar, within the bounds if there are any.

        Raises:
            ValueError: If the request is not this study's or was told already, or the reward is not valid. Nothing
                is recorded then.
        """
        with self._lock:
            arm, pull = self._untold(request)
            request = self._state.request(arm, pull)
            value = self._state.checked(self._described(request), reward)
            if self._state.told.is_lost(arm, pull):
                self._log.noted("late", [request], value)
                self._warn_once("late", f"{request!r} was given up, so its result does not count")
                return
            self._log.noted("reward", [request], value)
            self._state.add(arm, pull, value)
            self._close((arm, pull))
            self._advance()

    def give_up(self, request: Request) -> None:
        """Record that a pending request's result is lost. It is never asked for again, and counts against the claim.

        The guarantee then holds whatever the result was. That needs a worst value, so without `bounds` or `by="wins"`
        the request is drawn again, as after `retry`.

        Args:
            request: One of `pending`.

        Raises:
            ValueError: If the request is not pending.

        Example:
            >>> from bandit_envs.evaluation import Study
            >>> study = Study(["a", "b"], bounds=(0, 1))
            >>> study.give_up(study.ask())
            >>> study.result.lost, study.pending
            (1, [])
        """
        with self._lock:
            key = self._pending(request)
            if self._state.counts_losses:
                self._lose([key])
            elif self._state.is_over:  # Nothing will be drawn again, so the answer needs no condition.
                self._dispatcher.abandon(key)
            else:
                self._draw_again([key])
            self._advance()

    def retry(self, request: Request) -> None:
        """Have `ask` hand a pending request out again.

        The guarantee then holds only if the first result went missing for no reason to do with the reward or, with
        items, if the cell would score the same every time. It says so. `give_up` needs no such condition.

        Args:
            request: One of `pending`.

        Raises:
            ValueError: If the request is not pending.
        """
        with self._lock:
            key = self._pending(request)
            self._warn_of_redraws([key])
            self._draw_again([key])

    def add_arm(self, name: str) -> Guarantee:
        """Let a new candidate join, even after the answer. Every reward is kept.

        Whether to add an arm, and which, may depend on the rewards so far. A study in rounds goes on where it stood,
        within the same delta. Any other forgets its verdicts, and a proved race goes on with a smaller share of delta.
        To reopen the log, give the new arm with the others.

        Args:
            name: The new arm's name.

        Returns:
            The guarantee from now on, as in `result`.

        Raises:
            ValueError: If the name is no text or is taken, the budget is too small for one more arm, or the study is
                by wins.

        Example:
            >>> from bandit_envs.evaluation import Study
            >>> study = Study(["terse", "polite"], bounds=(0, 1))
            >>> study.add_arm("chatty").kind == "proved"
            True
        """
        with self._lock:
            pulls = chain(*self._state.told.by_pull, (pull for _, pull in self._dispatcher.open))
            settings = self._state.settings.with_arm(name, self._stated_budget, seen_items=max(pulls, default=-1) + 1)
            check_playable(settings)
            self._log.revised(settings, self._state.game.scored_rounds)
            self._state.add_arm(settings)
            self._dispatcher.schedule = self._new_schedule()
            self._advance()
            return self._state.guarantee

    def save(self, log: str | os.PathLike[str]) -> None:
        """Write all that a study without a log has had to a new log, and keep that from now on.

        Args:
            log: The CSV file to make.

        Raises:
            ValueError: If the study has a log, or the file is in use.
        """
        with self._lock:
            if not isinstance(self._log, NoLog):
                raise ValueError("this study has a log already, which holds all that it has had")
            if self._items is not None:
                self._items.check_storable()
            self._log = self._log.saved_as(log, self.pending)
            self._advance()

    def close(self) -> None:
        """Let another process go on with the log. A study that is done and has nothing pending does so itself."""
        with self._lock:
            self._log.release()

    @property
    def pending(self) -> list[Request]:
        """The requests that were asked for and not yet told, also those from before a restart."""
        with self._lock:
            return [self._state.request(*key) for key in self._dispatcher.open]

    @property
    def done(self) -> bool:
        """Whether the agent has ended, or the budget is spent and no request is under way."""
        with self._lock:
            return self._state.is_over or (self._state.is_spent and not self._dispatcher.under_way)

    @property
    def budget(self) -> int:
        """The most rewards that the study pays for."""
        return self._state.settings.budget

    @property
    def leader(self) -> Any:
        """The name of the arm that leads so far or, with `k` or `threshold`, a list. It has no guarantee."""
        with self._lock:
            return self._state.named(self._state.standing().leaders)

    @property
    def result(self) -> Decision:
        """Where the study stands. Reading it, however often, does not weaken the guarantee."""
        with self._lock:
            return self._state.decision(self.done)

    def _new_schedule(self) -> Schedule:
        game = self._state.game
        assert isinstance(game, RoundGame | LiveGame)
        return game if isinstance(game, RoundGame) else MoveSchedule(game, self._state.told, self._state.settings.seed)

    def _hand_out(self, count: int) -> list[Request]:
        dispatcher = self._dispatcher
        new_rounds = self._state.game.unlogged_rounds
        try:
            keys = dispatcher.propose(count, self.budget)
            if len(keys) < count and dispatcher.is_stalled:
                self._on_stall()
            self._log.asked(self._requests(key for key in keys if key not in dispatcher.open), new_rounds)
        except BaseException:
            dispatcher.schedule.rewind()
            raise
        new_rounds.clear()
        dispatcher.hand_out(keys)
        return self._requests(keys)

    def _settle_unattended(self) -> None:
        """Deal with the requests that a crash cut off. Within `retries`, that was one attempt of each."""
        keys = list(self._dispatcher.unattended)
        if self._retries:
            for key in keys:
                self._dispatcher.retry(key)
        elif self._state.counts_losses:
            self._warn_once(
                "lost",
                f"requests that were open at the restart are lost, and count against the claim: {len(keys):,}."
                f"{self._on_lost_results}",
            )
            self._lose(keys)
        else:
            self._warn_of_redraws(keys)
            self._draw_again(keys)

    def _lose(self, keys: list[Key]) -> None:
        self._log.noted("lost", self._requests(keys))
        for key in keys:
            self._state.told.lose(*key)
            self._close(key)

    def _draw_again(self, keys: list[Key]) -> None:
        self._log.noted("redraw", self._requests(keys))
        self._state.redrawn.update(self._requests(keys))
        for key in keys:
            self._dispatcher.retry(key)

    def _close(self, key: Key) -> None:
        self._dispatcher.close(key)
        self._state.game.hear_of(key[0])

    def _requests(self, keys: Iterable[Key]) -> list[Request]:
        return [self._state.request(*key) for key in keys]

    def _warn_of_redraws(self, keys: list[Key]) -> None:
        self._warn_once(
            "redraw",
            f"{self._described(self._state.request(*keys[0]))} is asked for again; requests without a result: "
            f"{len(keys):,}. The guarantee now holds only if each {harmless_loss(self._state.settings.target)}",
        )

    def _advance(self) -> None:
        self._state.game.advance()
        if ending := self._state.ending:
            self._log.ended(ending)
        if self.done and not self._dispatcher.under_way:
            self._log.release()
        if objection := self._state.objection:
            self._warn_once("objection", f"{objection}. This study will give no answer")
        if self._state.told.constant_for and "constant" not in self._warned_of and (doubt := self._state.doubt):
            self._warn_once("constant", f"{doubt}. The study ends undecided once an arm has {BURN_IN:,} equal rewards")
        if arms := self._state.told.repeating:
            self._state.told.repeating = []
            if repeated := repeated_rewards(self._state.settings, self._state.told, arms):
                self._warn_once("repeated", repeated)

    def _on_stall(self) -> None:
        first, *others = self._dispatcher.schedule.awaited()
        more = f" and {len(others):,} more" if others else ""
        self._warn_once(
            first,
            f"the study waits for {self._state.request(*first)}{more}, and asks for nothing new until then. "
            "Tell its reward, or call give_up() on it if it is lost",
        )

    def _warn_once(self, topic: str | Key, message: str) -> None:
        if topic not in self._warned_of:
            self._warned_of.add(topic)
            warnings.warn(message, StudyWarning, stacklevel=4)

    def _described(self, request: Request) -> str:
        on_item = f" on the item {self._labels[request.pull]!r}" if self._labels else ""
        return repr(request.arm) + on_item

    def _untold(self, request: Request) -> Key:
        arm, pull = self._key(request)
        if self._state.told.knows(arm, pull) and not self._state.told.is_lost(arm, pull):
            raise ValueError(f"pull {pull} of {self._state.settings.arms[arm]!r} was told already")
        return arm, pull

    def _pending(self, request: Request) -> Key:
        key = self._untold(request)
        if key not in self._dispatcher.open:
            raise ValueError(f"{request!r} is not pending")
        return key

    def _key(self, request: Request) -> Key:
        try:
            name, pull = request
            arm = self._state.places[name]
            if (arm, pull) not in self._dispatcher.open:
                checks.integer("pull", pull, 0, (self._state.settings.n_items or self.budget) - 1)
                if self._state.settings.runs_in_rounds and not self._state.told.knows(arm, pull):
                    raise KeyError  # A reward counts only at the place that its round drew for it.
            pull = int(pull)
        except (TypeError, ValueError, KeyError):
            raise ValueError(f"{request!r} is no request of this study: pass what ask() returned") from None
        return arm, pull

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_lock": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _lock=threading.RLock())

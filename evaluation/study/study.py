"""A live study as its user sees it: ask and tell, or let it call the functions itself."""

import asyncio
import threading
import warnings
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, overload

from bandit_envs.evaluation.journal.history import Request, StudyWarning
from bandit_envs.evaluation.journal.items import GivenItems
from bandit_envs.evaluation.journal.log import Log, NoLog
from bandit_envs.evaluation.journal.past import refuse_own_log
from bandit_envs.evaluation.journal.settings import DUELS, StudyOptions, checked_names
from bandit_envs.evaluation.study.calls import CallOptions, Calls, Functions, check_functions, check_judge
from bandit_envs.evaluation.study.cheapest import state_of
from bandit_envs.evaluation.study.defaults import settled
from bandit_envs.evaluation.study.dispatcher import Dispatcher
from bandit_envs.evaluation.study.duels import DuelState
from bandit_envs.evaluation.study.notes import unused_past
from bandit_envs.evaluation.study.run import Run
from bandit_envs.evaluation.study.stopping_early import Interruption
from bandit_envs.evaluation.verdict.phrases import listed
from bandit_envs.evaluation.verdict.verdict import Decision
from bandit_envs.game.guarantee import Guarantee
from bandit_envs.inputs import checks
from bandit_envs.inputs.arguments import FilePath
from bandit_envs.inputs.options import check_keywords, declared, or_default, spelled_out, with_args
from bandit_envs.inputs.prices import checked_prices

_LARGEST_BATCH = 10**6


class Study:
    """Find the best of some named arms, the top `k` or those above a `threshold`, with evaluations that you make.

    Rewards may be told late, in batches, in any order and from any thread. They are used in the order in which they
    were asked for, so the guarantee holds even if a delay depends on the reward. Evaluate the requests in the order
    given, or in one that ignores their arms. `run` makes the evaluations for you, with your functions.

    Args:
        arms: The arms' names.

    Raises:
        ValueError: If an argument is not valid, or the log is another study's or is being written by another process.

    Example:
        >>> import numpy as np
        >>> from bandit_envs import Study
        >>> rng = np.random.default_rng(0)
        >>> rates = {"terse": 0.9, "polite": 0.4}
        >>> study = Study(rates, bounds=(0, 1))
        >>> while requests := study.ask(10):
        ...     for request in requests:
        ...         study.tell(request, rng.random() < rates[request.arm])
        >>> study.result.answer
        'terse'
    """

    @spelled_out(passed_on=StudyOptions)
    def __init__(self, arms: Iterable[str], **options: Any) -> None:
        check_keywords(options, declared(StudyOptions))
        given = {key: value for key, value in options.items() if value is not None}
        StudyOptions.check_each(given)  # The log may supply the rest, and a bad value should leave no file behind.
        names = checked_names(arms)
        items = GivenItems(given["items"]) if "items" in given else None
        if items is not None and "log" in given:
            items.check_storable()
        if "past" in given and "log" in given:
            refuse_own_log(given["past"], given["log"])
        log = Log(given["log"], names) if "log" in given else NoLog()
        with log.released_on_error():
            history = log.history
            with log.blamed():
                history.check_items(items)
            asked_for, entrant = settled(given, names, None if items is None else len(items), history)
            with log.blamed():
                settings = history.continued_by(asked_for)
            history.revive_lost_cells(settings.retries)
            order = {} if items is None else items.arrange(history.items, settings.seed)
            settings = history.with_past(settings, given.get("past"), list(order.values()))
            if entrant is not None and items is not None:
                self._meet_items(entrant.agent, items)
            state = (DuelState if settings.by == DUELS else state_of)(settings, entrant, history)
            if "past" in given and not (state.game.uses_past or history.has_begun):
                warnings.warn(unused_past(state.game.name), StudyWarning, stacklevel=2)
            log.begin(settings, order, state.game.scored_before_opening)
        self._stated_budget = given.get("budget")
        prices = checked_prices("prices", given.get("prices", {}))
        self._price_list = prices if isinstance(prices, dict) else {}  # It may name arms that join later.
        self._lock = threading.RLock()
        self._dispatcher = Dispatcher(state, log, items, list(order.values()), asked_for.retries)

    @spelled_out(CallOptions)
    def run(self, functions: Functions | Callable[..., Any], **options: Any) -> Decision:
        """Make the evaluations with your functions until the study is done, as `find_best` does.

        Args:
            functions: From each arm's name to a function that returns one reward, plain or `async`. Or one function
                for all arms, which is given the arm's name. With `items`, each is also given an item. With
                `by="duels"`, it is the judge of `find_winner`.

        Returns:
            The decision, as in `result`.

        Example:
            >>> from bandit_envs import Study
            >>> study = Study(["small", "large"], items=range(1000), bounds=(0, 1))
            >>> study.run(lambda model, number: number % 10 < {"small": 5, "large": 9}[model]).answer
            'large'
        """
        return self._run(*self._checked(functions, options), None, Interruption())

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
            requests = self._dispatcher.ask(wanted)
        return requests if count is not None else next(iter(requests), None)

    def item(self, request: Request) -> Any:
        """The item on which a request's arm is to be scored. A DataFrame's row comes as a Series.

        Args:
            request: What `ask` returned.

        Raises:
            ValueError: If the study has no items, or the request is not this study's.

        Example:
            >>> from bandit_envs import Study
            >>> study = Study(["small", "large"], items=["2 + 2", "7 * 8", "9 - 4"], bounds=(0, 1))
            >>> first, second = study.ask(2)
            >>> study.item(first) == study.item(second)
            True
        """
        return self._dispatcher.item(request)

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
            self._dispatcher.tell(request, reward)

    def give_up(self, request: Request) -> None:
        """Record that a pending request's result is lost. It is never asked for again, and counts against the claim.

        The guarantee then holds whatever the result was. That needs a worst value, so without `bounds` or `by="wins"`
        the request is drawn again, as after `retry`.

        Args:
            request: One of `pending`.

        Raises:
            ValueError: If the request is not pending.

        Example:
            >>> from bandit_envs import Study
            >>> study = Study(["a", "b"], bounds=(0, 1))
            >>> study.give_up(study.ask())
            >>> study.result.lost, study.pending
            (1, [])
        """
        with self._lock:
            self._dispatcher.give_up(request)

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
            self._dispatcher.retry(request)

    def add_arm(self, name: str, price: float | None = None) -> Guarantee:
        """Let a new candidate join, even after the answer. Every reward is kept.

        Whether to add an arm, and which, may depend on the rewards so far. A study in rounds goes on where it stood,
        within the same delta. Any other forgets its verdicts, and a proved race goes on with a smaller share of delta.
        To reopen the log, give the new arm with the others.

        Args:
            name: The new arm's name.
            price: What a call of it costs, if the study has prices. Default: its entry in those.

        Returns:
            The guarantee from now on, as in `result`.

        Raises:
            ValueError: If the name is no text or is taken, the budget is too small for one more arm, or the study is
                by wins or duels.

        Example:
            >>> from bandit_envs import Study
            >>> study = Study(["terse", "polite"], bounds=(0, 1))
            >>> study.add_arm("chatty").kind == "proved"
            True
        """
        with self._lock:
            listed_price = self._price_list.get(name) if isinstance(name, str) else None
            self._dispatcher.add_arm(name, or_default(price, listed_price), self._stated_budget)
            return self._dispatcher.state.promise.guarantee

    def save(self, log: FilePath) -> None:
        """Write all that a study without a log has had to a new log, and keep that from now on.

        Args:
            log: The CSV file to make.

        Raises:
            ValueError: If the study has a log, or the file is in use.
        """
        with self._lock:
            self._dispatcher.save(log)

    def close(self) -> None:
        """Let another process go on with the log. A study that is done and has nothing pending does so itself."""
        with self._lock:
            self._dispatcher.log.release()

    @property
    def pending(self) -> list[Request]:
        """The requests that were asked for and not yet told, also those from before a restart."""
        with self._lock:
            return self._dispatcher.requests(self._dispatcher.open)

    @property
    def done(self) -> bool:
        """Whether the agent has ended, or the budget or the money is spent and no request is under way."""
        with self._lock:
            return self._dispatcher.is_done

    @property
    def budget(self) -> int:
        """The most rewards that the study pays for."""
        return self._dispatcher.state.settings.budget

    @property
    def leader(self) -> Any:
        """The name of the arm that leads so far or, with `k` or `threshold`, a list. It has no guarantee."""
        with self._lock:
            return self._dispatcher.state.named(self._dispatcher.state.standing().leaders)

    @property
    def result(self) -> Decision:
        """Where the study stands. Reading it, however often, does not weaken the guarantee."""
        with self._lock:
            return self._dispatcher.decision()

    def _meet_items(self, agent: Any, items: GivenItems) -> None:
        """A subclass may tell the agent what it knows of the items, once their order is settled."""

    def _run(
        self,
        functions: Functions,
        options: CallOptions,
        loop: asyncio.AbstractEventLoop | None,
        interruption: Interruption,
    ) -> Decision:
        dispatcher = self._dispatcher
        dispatcher.prepare_for_calls(options.concurrency)
        calls = Calls(functions, dispatcher.arguments, options, loop)
        return Run(self, dispatcher, calls, interruption).finish()

    def _pay_for_a_retry(self, request: Request) -> bool:
        with self._lock:
            return self._dispatcher.pay_for_a_retry(request)

    def _checked(self, functions: Any, options: dict[str, Any]) -> tuple[Functions, CallOptions]:
        check_keywords(options, declared(CallOptions))
        arms = self._dispatcher.state.settings.arms
        if self._dispatcher.state.settings.by == DUELS:
            check_judge(functions)
            return {name: partial(functions, name) for name in arms}, CallOptions(**options)
        if callable(functions):
            functions = {name: partial(functions, name) for name in arms}
        check_functions(functions, take_items=self._dispatcher.items is not None)
        if missing := [name for name in arms if name not in functions]:
            raise ValueError(f"there is no function for {listed(missing)}")
        return functions, CallOptions(**options)

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_lock": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _lock=threading.RLock())


Study.__doc__ = Study.__doc__ and with_args(Study.__doc__, declared(StudyOptions))

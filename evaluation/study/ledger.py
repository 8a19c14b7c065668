"""What a study has spent. A call is charged as it is handed out, since it may be billed even if it fails or is lost."""

import heapq
import sys
from collections import Counter
from collections.abc import Iterable
from fractions import Fraction

from bandit_envs.evaluation.journal.history import History
from bandit_envs.evaluation.journal.settings import DUELS, Settings
from bandit_envs.evaluation.verdict.observations import Spending


class Ledger:
    """Without prices, it charges nothing."""

    def __init__(self, settings: Settings, history: History) -> None:
        self.repeats = Counter(history.repeats)  # Each request has its calls after the first.
        by_name = Counter[str]()
        for request in history.requests if settings.prices else ():
            for name in history.rounds[request.pull].calls if history.has_duels else [request.arm]:
                by_name[name] += 1 + self.repeats[request]
        self._calls = Counter({arm: by_name[name] for arm, name in enumerate(settings.arms)})
        self.take(settings)

    def take(self, settings: Settings) -> None:
        """Charge all calls at these settings' prices."""
        self._max_spend = settings.max_spend
        self._limit = None if settings.max_spend is None else _exactly(settings.max_spend)
        self._prices = [_exactly(price) for price in settings.prices or ()]
        self._dearest = sum(heapq.nlargest(2 if settings.by == DUELS else 1, self._prices)) or Fraction(1)
        self._spent = sum((self._calls[arm] * price for arm, price in enumerate(self._prices)), Fraction(0))
        self._count_sure_calls()

    def charge(self, arms: Iterable[int]) -> None:
        """Pay for one call of each of these arms."""
        for arm in arms if self._prices else ():
            self._calls[arm] += 1
            self._spent += self._prices[arm]
        self._count_sure_calls()

    @property
    def spending(self) -> Spending | None:
        return Spending(float(self._spent), self._max_spend, list(map(float, self._prices))) if self._prices else None

    def _count_sure_calls(self) -> None:
        """So many can be paid for, whichever arms they go to. To skip a dear arm's call would spoil the shuffle."""
        self.sure_calls = sys.maxsize if self._limit is None else max((self._limit - self._spent) // self._dearest, 0)


def _exactly(amount: float) -> Fraction:
    """Return an amount as the decimal that was typed, so that no number of calls adds up a rounding error."""
    return Fraction(repr(float(amount)))

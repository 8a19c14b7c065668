"""Ask and tell: the game, with rewards that come from outside."""

import math
import os
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, overload

import numpy as np
from numpy.random import Generator

from bandit_envs import checks
from bandit_envs.agents.compiled import readings
from bandit_envs.certificates.ladder import units_of
from bandit_envs.certificates.pair import pair_level
from bandit_envs.evaluation.live.log import Log
from bandit_envs.evaluation.live.rivals import ruled_out
from bandit_envs.evaluation.plan import entrants_of
from bandit_envs.evaluation.rollout import AGENT, GAME, stream
from bandit_envs.game import Game
from bandit_envs.moves import Answer, read_pull
from bandit_envs.questions import QUESTIONS
from bandit_envs.setting import make_setting


class Request(NamedTuple):
    """One evaluation to make. `pull` counts that arm's evaluations, from 0."""

    arm: str
    pull: int


@dataclass(frozen=True)
class Decision:
    outcome: str  # "decided", "undecided" if the budget is spent, or "running"
    answer: Any  # an arm's name or, with k, a list of names; None unless decided
    leader: Any  # the same, going by the rewards so far
    contenders: list[str]  # the arms that are not ruled out, best first
    samples: int  # the rewards paid for
    counts: dict[str, int]
    means: dict[str, float]
    guarantee: str


class Study:
    """Find the best of some named arms, or the top `k`, with evaluations that you make.

    Rewards may be told late, in batches and in any order. The agent is given each arm's rewards in the order in which
    they were asked for, so the guarantee holds even if a delay depends on the reward.
    """

    def __init__(
        self,
        arms: Iterable[str],
        *,
        bounds: tuple[float, float] | None = None,
        sigma: float | None = None,
        delta: float = 0.05,
        epsilon: float = 0.0,
        budget: int | None = None,
        k: int | None = None,
        minimize: bool = False,
        agent: Any = None,
        seed: int = 0,
        log: str | os.PathLike[str] | None = None,
    ) -> None:
        self._names = _checked_names(arms)
        if bounds is None and sigma is None:
            raise ValueError(
                "give bounds, the lowest and highest possible reward (or sigma): the guarantee rests on it"
            )
        self._queues = _Queues(len(self._names))
        question = QUESTIONS["best_arm" if k is None else "top_k"]
        budget = QUESTIONS["best_arm"].default_budget(len(self._names)) if budget is None else budget
        given = {"arms": self._queues, "bounds": bounds, "sigma": sigma, "delta": delta, "epsilon": epsilon}
        if bounds is not None:
            self._queues.means += checks.interval("bounds", bounds)[0]
        setting = make_setting(question, given | {"budget": budget, "k": k})
        self._problem, self._minimize = setting.problem, checks.flag("minimize", minimize)
        (entrant,) = entrants_of([agent or ("auto" if k is None else "pair-race")])
        (self._guarantee, stops_itself), self._agent = entrant.declare(self._problem), entrant.agent
        self._asks_ahead = stops_itself  # an agent that plans for the whole budget has none to spare
        seed = checks.integer("seed", seed, 0)
        self._game = Game(setting, stream(seed, 0, GAME), shuffle=False)
        self._agent.reset(self._problem, stream(seed, 0, AGENT))
        self._luck = self._game.rng.random(len(self._names))
        self._places = {name: arm for arm, name in enumerate(self._names)}
        self._told: list[dict[int, float]] = [{} for _ in self._names]
        self._pending: dict[Request, None] = {}
        # For each arm: its rewards in an unbroken run, and its requests that are told or pending, likewise.
        self._in_order, self._asked, self._counts = np.zeros((3, len(self._names)), np.int64)
        self._sums, self._paid = np.zeros(len(self._names)), 0
        self._next_move()
        self._log = None if log is None else Log(log, self._names)
        for arm, pull, reward in self._log.read() if self._log else ():
            if pull not in self._told[arm]:
                self._take(arm, pull, checks.reward(f"{self._names[arm]!r} in the log", reward, self._problem.bounds))
        self._advance()

    @overload
    def ask(self) -> Request | None: ...
    @overload
    def ask(self, count: int) -> list[Request]: ...
    def ask(self, count: int | None = None) -> Any:
        """The next evaluation to make, or a list of up to `count`. If there is none, tell those that are pending."""
        requests: list[Request] = []
        for _ in range(1 if count is None else checks.integer("count", count, 1)):
            if self.done or self._paid + len(self._pending) >= self._problem.budget:
                break
            # Beyond what the agent's move needs, requests go on in its proportions, for the moves that follow.
            ahead = self._asked[self._wanted] - self._game.tally.counts[self._wanted]
            if not self._asks_ahead and (ahead >= self._needs).all():
                break
            arm = int(self._wanted[np.argmin((ahead + 1) / self._needs)])
            requests.append(Request(self._names[arm], int(self._asked[arm])))
            self._pending[requests[-1]] = None
            self._skip_asked(arm)
        return requests if count is not None else next(iter(requests), None)

    def tell(self, request: Request, reward: float) -> None:
        """Record a reward. It is in the log when this returns."""
        try:
            name, pull = request
            arm, pull = self._places[name], checks.integer("pull", pull, 0, self._problem.budget - 1)
        except (TypeError, ValueError, KeyError):
            raise ValueError(f"{request!r} is no request of this study: pass what ask() returned") from None
        if pull in self._told[arm]:
            raise ValueError(f"pull {pull} of {name!r} was told already")
        value = checks.reward(repr(name), reward, self._problem.bounds)
        if self._log:
            self._log.append(arm, pull, value)
        self._take(arm, pull, value)
        self._advance()

    @property
    def pending(self) -> list[Request]:
        """Asked for, and not yet told."""
        return list(self._pending)

    @property
    def done(self) -> bool:
        return self._game.verdict is not None or (self._paid >= self._problem.budget and not self._pending)

    @property
    def leader(self) -> Any:
        return self._named(self._ranked()[: self._problem.k])

    @property
    def result(self) -> Decision:
        verdict, ranked = self._game.verdict, self._ranked()
        picks = None if verdict is None or verdict.outcome == "undecided" else ranked[np.isin(ranked, verdict.picks)]
        racing = getattr(getattr(self._agent, "delegate", self._agent), "contenders", self._unbeaten)()
        means = np.divide(self._sums, self._counts, out=np.full(len(ranked), math.nan), where=self._counts > 0)
        return Decision(
            "decided" if picks is not None else "undecided" if self.done else "running",
            None if picks is None else self._named(picks),
            self.leader if picks is None else self._named(picks),
            [self._names[arm] for arm in ranked[np.isin(ranked, racing)]],
            self._paid,
            dict(zip(self._names, self._counts.tolist(), strict=True)),
            dict(zip(self._names, means.tolist(), strict=True)),
            self._guarantee,
        )

    def _take(self, arm: int, pull: int, reward: float) -> None:
        self._told[arm][pull] = reward
        self._pending.pop(Request(self._names[arm], pull), None)
        self._paid, self._counts[arm], self._sums[arm] = self._paid + 1, self._counts[arm] + 1, self._sums[arm] + reward
        self._skip_asked(arm)
        low, high = self._problem.bounds or (0.0, 0.0)
        while (value := self._told[arm].get(int(self._in_order[arm]))) is not None:
            mirrored = min(max(low + high - value, low), high) if self._problem.bounds else -value
            self._queues.waiting[arm].append(mirrored if self._minimize else value)
            self._in_order[arm] += 1

    def _skip_asked(self, arm: int) -> None:
        while (pull := int(self._asked[arm])) in self._told[arm] or (self._names[arm], pull) in self._pending:
            self._asked[arm] += 1

    def _advance(self) -> None:
        game = self._game
        while (
            game.verdict is None
            and (self._in_order[self._wanted] - game.tally.counts[self._wanted] >= self._needs).all()
        ):
            game.play(self._move)
            if game.verdict is None:
                self._next_move()

    def _next_move(self) -> None:
        self._move = self._agent.act(self._game.stats)
        if isinstance(self._move, Answer):
            self._game.play(self._move)
        else:
            needs = np.bincount(*read_pull(self._move, len(self._names)))
            self._wanted, self._needs = np.flatnonzero(needs), needs[needs > 0]

    def _ranked(self) -> Any:
        means = self._sums / np.maximum(self._counts, 1)
        return np.lexsort((self._luck, means if self._minimize else -means, self._counts == 0))

    def _named(self, arms: Any) -> Any:
        return self._game.setting.question.describe(arms, self._game.arms.sources, self._names)

    def _unbeaten(self) -> Any:
        n_arms, k, seen = len(self._names), self._problem.k, readings(self._game.stats)
        level = pair_level(k * (n_arms - k), self._problem.delta)
        return np.flatnonzero(~ruled_out(units_of(self._problem), seen, level, k))


class _Queues:
    """A simulator that hands out the rewards that were told. Its means are placeholders: nobody knows the truth."""

    def __init__(self, n_arms: int) -> None:
        self.means = np.zeros(n_arms)
        self.waiting: list[deque[float]] = [deque() for _ in range(n_arms)]

    def sample(self, arm: int, rng: Generator) -> float:
        return self.waiting[arm].popleft()


def _checked_names(arms: Iterable[str]) -> list[str]:
    names = [] if isinstance(arms, str) or not isinstance(arms, Iterable) else list(arms)
    if not names or not all(isinstance(name, str) for name in names):
        raise ValueError(f"the arms must be a list of names, each a string, not {arms!r}")
    if len(set(names)) < len(names):
        raise ValueError(f"the arm {next(name for name in names if names.count(name) > 1)!r} is given twice")
    return names

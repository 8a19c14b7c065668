"""What a study is asked to find, and how. A log stores it."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from itertools import islice
from typing import Any

from bandit_envs.agents.registry import is_self_contained
from bandit_envs.arms.family import Noise
from bandit_envs.arms.stated import UNKNOWN, checked_noise, stated_noise
from bandit_envs.game.problem import Problem
from bandit_envs.game.scenario import checked_budget, checked_target, make_problem
from bandit_envs.inputs import checks
from bandit_envs.inputs.arguments import Arguments
from bandit_envs.questions.best_arm import BestArm
from bandit_envs.questions.threshold import Threshold
from bandit_envs.questions.top_k import TopK

MEAN, WINS = "mean", "wins"  # Arms are compared by one of these.
ROUND_RACE = "round-race"
RESERVE = 0.1  # An agent leaves this share of delta for the test that takes over after a lost result.
_CALLS_FOR_EACH_ARM = 10_000  # Without an epsilon, a tie would spend any budget, so the default has no larger minimum.
_MOST_ARMS = 10**6
_MOST_ARMS_BY_WINS = 1000  # Every two arms have their own counts.


@dataclass(frozen=True)
class Settings:
    arms: tuple[str, ...]
    bounds: tuple[float, float] | None
    sigma: float | str | None  # the only text is "unknown"
    delta: float
    epsilon: float
    budget: int
    k: int | None
    minimize: bool
    agent: str  # a spec, or an object's name in angle brackets
    seed: int
    n_items: int | None = None  # None unless the arms share items
    target: str | None = None  # likewise
    threshold: float | None = None
    added: int = 0  # how many of the arms joined while it ran
    seen_items: tuple[int, ...] = ()  # It is as in `Problem`. Logs before version 5 lack it for their added arms.
    clip: bool = False
    by: str = MEAN
    retries: int = 0  # No run of the study has allowed a call more.
    reserve: float = 0.0  # It is `RESERVE` if there are bounds, but for a log that began without it.

    @property
    def runs_in_rounds(self) -> bool:
        return self.by == WINS or self.agent == ROUND_RACE

    @property
    def clipped_to(self) -> tuple[float, float] | None:
        return self.bounds if self.clip else None

    @property
    def default_budget(self) -> int:
        return checked_study_budget(None, len(self.arms), self.n_items, self.epsilon)

    @property
    def stated_sigma(self) -> float | None:
        return None if isinstance(self.sigma, str) else self.sigma

    @property
    def names_one_arm(self) -> bool:
        """Or else its answer is a list."""
        return self.k is None and self.threshold is None

    @property
    def names_a_built_in(self) -> bool:
        """Whether the agent can be made again without running code, or opening a file, that a log names."""
        return not self.agent.startswith("<") and is_self_contained(self.agent)

    @property
    def table_cells(self) -> int | None:
        """What it would cost to score every arm on every item."""
        return None if self.n_items is None else len(self.arms) * self.n_items

    def problem(self) -> Problem:
        noise = stated_noise(UNKNOWN if self.by == WINS else self.sigma, self.bounds)
        return replace(problem_of(self.arguments(), len(self.arms), noise), seen_items=self.seen_items)

    def arguments(self) -> Arguments:
        return Arguments(
            bounds=self.bounds,
            sigma=self.sigma,
            minimize=self.minimize,
            delta=self.delta,
            epsilon=self.epsilon,
            budget=self.budget,
            k=self.k,
            paired=self.n_items is not None,
            n_items=self.n_items,
            target=self.target,
            threshold=self.threshold,
        )

    def with_arm(self, name: str, stated_budget: int | None, seen_items: int) -> "Settings":
        """A default budget grows with the arms, and a stated one does not."""
        grown = replace(self, arms=checked_names([*self.arms, name])).after_additions(1, seen_items)
        return grown.with_budget_after(self, stated_budget)

    def after_additions(self, count: int, seen_items: int) -> "Settings":
        """Count the last arms as added, after the first `seen_items` of any shared items had been asked for."""
        if count and self.by == WINS:
            raise ValueError("a study by wins has a fixed list of arms; for another arm, begin a new study")
        seen = () if self.n_items is None else (*self.seen_items, *[seen_items] * count)
        return replace(self, added=self.added + count, seen_items=seen)

    def with_budget_after(self, earlier: "Settings", stated: int | None) -> "Settings":
        """Unless a budget is stated, the earlier one stays. It grows only if it was the default, and that has grown."""
        if stated is None:
            was_default = earlier.budget == earlier.default_budget
            stated = max(earlier.budget, self.default_budget) if was_default else earlier.budget
        return replace(self, budget=checked_study_budget(stated, len(self.arms), self.n_items, self.epsilon))

    def as_a_test(self) -> "Settings":
        """Leave out whatever may change while it stays the same test. Added arms have a rule of their own."""
        first_arms = self.arms[: len(self.arms) - self.added]
        test = replace(self, budget=0, arms=first_arms, added=0, seen_items=(), clip=False, retries=0, reserve=0.0)
        return replace(test, delta=0.0, epsilon=0.0) if self.runs_in_rounds else test

    def changes_from(self, earlier: "Settings") -> dict[str, str]:
        """Say, for each setting that makes this another test, how it has changed."""
        now, before = self.as_a_test(), earlier.as_a_test()
        return {
            name: "other arms (which `Study.add_arm` would let join the same test)"
            if name == "arms"
            else f"{name}={getattr(self, name)!r} in place of {getattr(earlier, name)!r}"
            for name in (each.name for each in fields(self))
            if getattr(now, name) != getattr(before, name)
        }


def checked_study_budget(budget: Any, n_arms: int, n_items: int | None, epsilon: float) -> int:
    if budget is None and n_items is None and epsilon == 0:
        budget = _CALLS_FOR_EACH_ARM * n_arms
    return checked_budget(budget, n_arms, n_items)


def problem_of(arguments: Arguments, n_arms: int, noise: Noise) -> Problem:
    check_question(k=arguments.k, threshold=arguments.threshold, minimize=arguments.minimize, paired=arguments.paired)
    if arguments.threshold is not None:
        return make_problem(Threshold(), arguments, n_arms, noise)
    return make_problem(BestArm() if arguments.k is None else TopK(), arguments, n_arms, noise)


def check_question(*, k: Any, threshold: Any, minimize: bool, paired: bool) -> None:
    if threshold is None:
        return
    if k is not None:
        raise ValueError("give k, for the top k, or threshold, for the arms above it, but not both")
    if minimize:
        raise ValueError("a threshold takes no minimize: the answer lists the arms above it, and the rest are below")
    if paired:
        raise ValueError(
            "a threshold cannot be tested on shared items. Let each arm draw its own items at random, or read the "
            "intervals of the best arm's question, which hold for all arms"
        )


def checked_settings(
    arms: Iterable[str],
    *,
    bounds: Any,
    sigma: Any,
    delta: Any,
    epsilon: Any,
    budget: Any,
    k: Any,
    minimize: Any,
    agent: Any,
    seed: Any,
    n_items: Any = None,
    target: Any = None,
    threshold: Any = None,
    added: Any = 0,
    seen_items: Any = (),
    clip: Any = False,
    by: Any = MEAN,
    retries: Any = 0,
    reserve: Any = 0.0,
) -> Settings:
    names = checked_names(arms)
    minimize = checks.flag("minimize", minimize)
    check_question(k=k, threshold=threshold, minimize=minimize, paired=n_items is not None)
    if checks.choice("by", by, (MEAN, WINS)) == WINS:
        _check_wins(len(names), agent, bounds=bounds, sigma=sigma, k=k, threshold=threshold, items=n_items)
    if checks.flag("clip", clip) and bounds is None:
        raise ValueError("clip needs bounds, the lowest and the highest value that a reward is to count as")
    if n_items is not None:
        n_items = checks.integer("n_items", n_items, 1)
        target = checked_target(target)
        if bounds is None or sigma is not None:
            raise ValueError(
                "with items, give bounds, the lowest and highest possible score, and no sigma: "
                "the guarantee on shared items does not cover unbounded scores"
            )
    elif target is not None:
        raise ValueError("target says what an answer on shared items is about, so it needs items")
    if bounds is None and sigma is None and by == MEAN:
        raise ValueError(
            "give bounds, the lowest and highest possible reward: the guarantee rests on them. If there are none, give "
            "bounds and clip=True to cap the rewards, as for revenue, or by='wins' to ask which arm is usually ahead, "
            "as for timings. A known sigma serves too"
        )
    sigma, bounds = checked_noise(sigma, bounds)
    if not isinstance(agent, str):
        raise ValueError(f"the agent must be named by text, not by {agent!r}")
    epsilon = checks.number("epsilon", 0.0 if epsilon is None else epsilon, 0)
    return Settings(
        arms=names,
        bounds=bounds,
        sigma=sigma,
        delta=checks.number("delta", 0.05 if delta is None else delta, 0, 1, strict=True),
        epsilon=epsilon,
        budget=checked_study_budget(budget, len(names), n_items, epsilon),
        k=None if k is None else TopK().answer_size(len(names), k),
        minimize=minimize,
        agent=agent,
        seed=checks.integer("seed", seed, 0),
        n_items=n_items,
        target=target,
        threshold=None if threshold is None else checks.number("threshold", threshold),
        added=checks.integer("added", added, 0),
        seen_items=tuple(checks.integer("seen_items", each, 0, n_items or 0) for each in seen_items),
        clip=bool(clip),
        by=by,
        retries=checks.integer("retries", retries, 0),
        reserve=checks.number("reserve", reserve, 0, RESERVE),
    )


def _check_wins(n_arms: int, agent: Any, **others: Any) -> None:
    given = [name for name, value in others.items() if value is not None] + ([] if agent == "auto" else ["agent"])
    if given:
        raise ValueError(
            f"by='wins' asks which one arm is ahead of each other in most rounds, and takes no {given[0]}; "
            f"leave out one of the two"
        )
    if n_arms > _MOST_ARMS_BY_WINS:
        raise ValueError(f"by='wins' compares up to {_MOST_ARMS_BY_WINS:,} arms, not {n_arms:,}")


def checked_names(arms: Iterable[str]) -> tuple[str, ...]:
    names = () if isinstance(arms, str) or not isinstance(arms, Iterable) else tuple(islice(arms, _MOST_ARMS + 1))
    if len(names) > _MOST_ARMS:
        raise ValueError(f"a study takes up to {_MOST_ARMS:,} arms, and these are more")
    if not names or not all(isinstance(name, str) for name in names):
        raise ValueError(f"the arms must be a list of names, each a string, not {arms!r}")
    ((commonest, times),) = Counter(names).most_common(1)
    if times > 1:
        raise ValueError(f"the arm {commonest!r} is given twice")
    return names

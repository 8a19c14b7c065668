"""What a study is asked to find, and how. A log stores it."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Any

from bandit_envs.agents.registry import is_self_contained
from bandit_envs.arms.family import Noise
from bandit_envs.arms.stated import stated_noise
from bandit_envs.game.problem import Problem
from bandit_envs.game.scenario import checked_budget, checked_target, make_problem
from bandit_envs.inputs import checks
from bandit_envs.inputs.arguments import Arguments
from bandit_envs.questions.best_arm import BestArm
from bandit_envs.questions.top_k import TopK


@dataclass(frozen=True)
class Settings:
    arms: tuple[str, ...]
    bounds: tuple[float, float] | None
    sigma: float | None
    delta: float
    epsilon: float
    budget: int
    k: int | None
    minimize: bool
    agent: str  # a spec, or an object's name in angle brackets
    seed: int
    n_items: int | None = None  # None unless the arms share items
    target: str | None = None  # likewise

    @property
    def is_replayable(self) -> bool:
        """Whether the agent can be made again without running code, or opening a file, that a log names."""
        return not self.agent.startswith("<") and is_self_contained(self.agent)

    @property
    def table_cells(self) -> int | None:
        """What it would cost to score every arm on every item."""
        return None if self.n_items is None else len(self.arms) * self.n_items

    def problem(self) -> Problem:
        return best_or_top_k(self.arguments(), len(self.arms), stated_noise(self.sigma, self.bounds))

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
        )

    def changes_from(self, earlier: "Settings") -> list[str]:
        """What makes this another test. A new budget does not: it only moves the end of the same one."""
        changed = [each.name for each in fields(self) if getattr(self, each.name) != getattr(earlier, each.name)]
        return [
            "other arms" if name == "arms" else f"{name}={getattr(self, name)!r} in place of {getattr(earlier, name)!r}"
            for name in changed
            if name != "budget"
        ]


def best_or_top_k(arguments: Arguments, n_arms: int, noise: Noise) -> Problem:
    return make_problem(BestArm() if arguments.k is None else TopK(), arguments, n_arms, noise)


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
) -> Settings:
    names = checked_names(arms)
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
    if bounds is None and sigma is None:
        raise ValueError("give bounds, the lowest and highest possible reward (or sigma): the guarantee rests on it")
    if not isinstance(agent, str):
        raise ValueError(f"the agent must be named by text, not by {agent!r}")
    return Settings(
        arms=names,
        bounds=None if bounds is None else checks.interval("bounds", bounds),
        sigma=None if sigma is None else checks.number("sigma", sigma, 0, strict=True),
        delta=checks.number("delta", 0.05 if delta is None else delta, 0, 1, strict=True),
        epsilon=checks.number("epsilon", 0.0 if epsilon is None else epsilon, 0),
        budget=checked_budget(budget, len(names), n_items),
        k=None if k is None else TopK().answer_size(len(names), k),
        minimize=checks.flag("minimize", minimize),
        agent=agent,
        seed=checks.integer("seed", seed, 0),
        n_items=n_items,
        target=target,
    )


def checked_names(arms: Iterable[str]) -> tuple[str, ...]:
    names = () if isinstance(arms, str) or not isinstance(arms, Iterable) else tuple(arms)
    if not names or not all(isinstance(name, str) for name in names):
        raise ValueError(f"the arms must be a list of names, each a string, not {arms!r}")
    ((commonest, times),) = Counter(names).most_common(1)
    if times > 1:
        raise ValueError(f"the arm {commonest!r} is given twice")
    return names

"""What a study is asked to find, and how: as its user gives that, and as its log stores it."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from itertools import islice
from typing import Any

from bandit_envs.agents.registry import is_self_contained
from bandit_envs.arms.stated import UNKNOWN, checked_noise, stated_noise
from bandit_envs.evaluation.journal.past import KeptPast
from bandit_envs.evaluation.verdict.goal import Goal
from bandit_envs.evaluation.verdict.observations import problem_of
from bandit_envs.game.design import IndependentArms, SharedItems
from bandit_envs.game.guarantee import TABLE
from bandit_envs.game.money import check_max_spend
from bandit_envs.game.pairs import check_epsilon, checked_contestants
from bandit_envs.game.problem import Problem
from bandit_envs.inputs.arguments import BOUNDS, BUDGET, PAST, PRICES, SEED, SLACK, FilePath
from bandit_envs.inputs.checks import between, one_of, whole
from bandit_envs.inputs.options import declared, option
from bandit_envs.inputs.prices import checked_price, prices_in_order
from bandit_envs.questions.cheapest import Cheapest
from bandit_envs.questions.question import Question
from bandit_envs.questions.registry import QUESTIONS

MEAN, WINS, DUELS = "mean", "wins", "duels"  # Arms are compared by one of these.
FOR_DUELS = ("delta", "epsilon", "budget", "prices", "max_spend", "seed", "log", "retries")  # Duels take no other.
AUTO, ROUND_RACE = "auto", "round-race"
RESERVE = 0.1  # An agent leaves this share of delta for the test that takes over after a lost result.
AGENT_VERSION = 2  # It rises when a built-in agent's moves change. `migrations.py` says what becomes of older logs.
_CALLS_FOR_EACH_ARM = 10_000  # Without an epsilon, a tie would spend any budget, so the default has no larger minimum.
_MOST_ARMS = 10**6
_MOST_ARMS_BY_WINS = 1000  # Every two arms have their own counts.
_NO_PART_OF_THE_TEST = {"budget", "added", "seen_items", "clip", "retries", "reserve", "agent_version", "past"}
_NO_PART_OF_THE_TEST |= {"prices", "max_spend"}  # These only make the bill.
_IN_WORDS = {"arms": "other arms (which `Study.add_arm` would let join the same test)", "first_prices": "other prices"}
_JUDGED_AGAIN_IN_ROUNDS = {"delta", "epsilon"}


@dataclass(frozen=True, kw_only=True)
class PricedGoal(Goal):
    prices: Any = PRICES.field(
        help="What a call of each arm costs, in any unit: a dict by name, or a list in the order of the arms. A duel "
        "costs both its arms' prices. The races for the best arm call dear arms less often. Default: the log's."
    )
    max_spend: float | None = option(
        "The most to spend, in the unit of `prices`. Failed and repeated calls count too. The study ends undecided "
        "once what is left would not pay for a call of the dearest arm. Default: the log's.",
        check=between(0, strict=True),
    )
    slack: float | None = SLACK.field(
        help="Ask for the cheapest arm within epsilon of the best. The answer may trail the best by epsilon plus this "
        "slack, which must be above 0 unless the items are a table."
    )

    @property
    def asked(self) -> Question:
        return super().asked if self.slack is None or self.question else QUESTIONS[Cheapest.name]

    @property
    def allowance(self) -> float:
        """A right answer may trail the best by this much."""
        return self.epsilon + (self.slack or 0.0)


@dataclass(frozen=True, kw_only=True)
class StudyOptions(PricedGoal):
    bounds: tuple[float, float] | None = BOUNDS.field(
        help='The lowest and highest possible reward. Give this, `sigma` or `by="wins"`, unless the log holds them.'
    )
    by: str | None = option(
        '"wins" asks which arm is ahead of each other in most rounds, and needs no bounds. This suits timings. '
        '"duels" makes a `Study` ask for pairs to judge, as `find_winner` does. The default is "mean", or the log\'s.',
        check=one_of(MEAN, WINS, DUELS),
    )
    budget: int | None = BUDGET.field(
        help="The most requests to pay for. Default: the log's; else 10,000 an arm and, with an epsilon, at least a "
        "million; with items, all cells."
    )
    agent: Any = option(
        "What chooses the arms and stops: a spec, an agent or its class. Default: the log's; else `round-race` for the "
        "best arm with bounds, and otherwise a proved race. An object of your own class serves one study at a time."
    )
    seed: int | None = SEED.field(
        default=None,
        help="Seeds the order of the requests and the items, and the tie-breaks. Default: the log's, or a fresh one.",
    )
    log: FilePath | None = option(
        "A CSV file that keeps every request and reward. If it exists, the study goes on from it."
    )
    items: Any = option(
        "What all arms are scored on, such as a benchmark's questions: any sequence, or a DataFrame, whose rows are "
        "the items. All arms take them in one random order, and none takes an item twice. It needs `bounds`."
    )
    past: Any = PAST.field(
        help=f"{PAST.help} An earlier result serves too, but for shared items. For a table that needs keywords of "
        "`advise`, give a dict of those and `data`. The log keeps the past, which cannot change once it has begun."
    )
    retries: int = option(
        "How often a call that raises is made again: after about a quarter of a second, and then twice as long each "
        "time, up to a minute. A request that a crash cut off is made again too. The answer is then about the "
        "evaluations with that many retries.",
        0,
        whole(0),
    )


@dataclass(frozen=True, kw_only=True)
class Settings(PricedGoal):
    """These are a study's options with every default settled, and what it has become since."""

    arms: tuple[str, ...]
    by: str
    budget: int
    agent: str  # It is a spec, or an object's name in angle brackets.
    seed: int
    retries: int  # No run of the study has allowed a call more.
    n_items: int | None  # It is None unless the arms share items.
    added: int = 0  # This many of the arms joined while it ran.
    seen_items: tuple[int, ...] = ()  # It is as in `Problem`. Logs before version 5 lack it for their added arms.
    reserve: float = 0.0  # It is `RESERVE` if there are bounds, but for a log that began without it.
    agent_version: int = AGENT_VERSION  # This was the version when the present test had its first reward.
    past: KeptPast | None = None
    prices: tuple[float, ...] | None = None  # These are in the order of the arms.
    first_prices: tuple[float, ...] | None = None  # An agent steers by these, so that new prices spoil no replay.

    @classmethod
    def of(cls, options: StudyOptions, arms: Iterable[str], n_items: int | None) -> "Settings":
        """The options must name their agent by text, and have their seed."""
        names = checked_names(arms)
        if not isinstance(options.agent, str) or options.seed is None:
            raise ValueError(f"the agent must be named by text and have a seed, not {options.agent!r}")
        checked_noise(options.sigma, options.bounds)
        if options.by == DUELS:
            _check_duels(options, len(names))
        else:
            _check_sampling(options, len(names), n_items)
        options.asked.answer_size(len(names), options.k)
        goal = {name: getattr(options, name) for name in declared(PricedGoal)}
        goal["prices"] = goal["first_prices"] = _checked_prices(options, names)
        goal["target"] = None if n_items is None else options.target or TABLE
        return cls(
            **goal,
            arms=names,
            by=options.by or MEAN,
            budget=_checked_budget(options.budget, len(names), n_items, options.allowance),
            agent=options.agent,
            seed=options.seed,
            retries=options.retries,
            n_items=n_items,
        )

    @property
    def counts_wins(self) -> bool:
        """Such a study has no agent, assumes nothing of the noise, and has a fixed list of arms."""
        return self.by in (WINS, DUELS)

    @property
    def runs_in_rounds(self) -> bool:
        """A duel is a round of one call."""
        return self.counts_wins or self.agent == ROUND_RACE

    @property
    def default_budget(self) -> int:
        return _checked_budget(None, len(self.arms), self.n_items, self.allowance)

    @property
    def names_a_built_in(self) -> bool:
        """This says that the agent can be made again without running code, or opening a file, that a log names."""
        return not self.agent.startswith("<") and is_self_contained(self.agent)

    def problem(self) -> Problem:
        noise = stated_noise(UNKNOWN if self.counts_wins else self.sigma, self.bounds)
        prices = self.prices if self.runs_in_rounds or self.added else self.first_prices
        problem = problem_of(
            self, len(self.arms), noise, n_items=self.n_items, budget=self.budget, prices=prices, slack=self.slack
        )
        past = self.past and self.past.of(self.arms, self.n_items)
        past = past.mirrored(self.bounds) if past and self.minimize else past
        return replace(problem, past=past, seen_items=self.seen_items)

    def with_arm(self, name: str, price: float | None, stated_budget: int | None, seen_items: int) -> "Settings":
        """A default budget grows with the arms, and a stated one does not."""
        grown = replace(self, arms=checked_names([*self.arms, name])).after_additions(1, seen_items)
        if self.prices is None and price is not None:
            raise ValueError("the other arms have no prices; leave price out, or give the study prices")
        if self.prices is not None:
            if price is None:
                raise ValueError(f"this study has prices, so give the new arm's, as in add_arm({name!r}, price=1)")
            grown = replace(grown, prices=(*self.prices, checked_price(repr(name), price)))
        return grown.with_budget_after(self, stated_budget)

    @property
    def prices_by_name(self) -> dict[str, float] | None:
        return None if self.prices is None else dict(zip(self.arms, self.prices, strict=True))

    def with_arms_in(self, order: tuple[str, ...]) -> "Settings":
        by_name = self.prices_by_name
        prices = None if by_name is None else tuple(by_name[name] for name in order)
        return replace(self, arms=order, prices=prices, first_prices=prices)

    def steered_as(self, earlier: "Settings") -> "Settings":
        """New prices change the bill alone, unless the question is about them or the arms are others."""
        has_same_arms = self.arms[: len(self.arms) - self.added] == earlier.arms[: len(earlier.arms) - earlier.added]
        is_kept = has_same_arms and not self.asked.takes("slack")
        return replace(self, first_prices=earlier.first_prices) if is_kept else self

    def after_additions(self, count: int, seen_items: int) -> "Settings":
        """Count the last arms as added, after the first `seen_items` of any shared items had been asked for."""
        if count and self.counts_wins:
            raise ValueError(f"a study by {self.by} has a fixed list of arms; for another arm, begin a new study")
        seen = () if self.n_items is None else (*self.seen_items, *[seen_items] * count)
        return replace(self, added=self.added + count, seen_items=seen)

    def with_budget_after(self, earlier: "Settings", stated: int | None) -> "Settings":
        """Unless a budget is stated, the earlier one stays. It grows only if it was the default, and that has grown."""
        if stated is None:
            was_default = earlier.budget == earlier.default_budget
            stated = max(earlier.budget, self.default_budget) if was_default else earlier.budget
        return replace(self, budget=_checked_budget(stated, len(self.arms), self.n_items, self.allowance))

    def terms_of_the_test(self) -> dict[str, Any]:
        """Leave out whatever may change while it stays the same test. Added arms have a rule of their own."""
        left_out = _NO_PART_OF_THE_TEST | (_JUDGED_AGAIN_IN_ROUNDS if self.runs_in_rounds else set())
        terms = {each.name: getattr(self, each.name) for each in fields(self) if each.name not in left_out}
        return terms | {"arms": self.arms[: len(self.arms) - self.added]}

    def changes_from(self, earlier: "Settings") -> dict[str, str]:
        """Say, for each setting that makes this another test, how it has changed."""
        before = earlier.terms_of_the_test()
        changes = {
            name: _IN_WORDS.get(name) or f"{name}={value!r} in place of {before[name]!r}"
            for name, value in self.terms_of_the_test().items()
            if value != before.get(name, value)
        }
        if "arms" in changes:
            changes.pop("first_prices", None)
        return changes


def _checked_prices(options: StudyOptions, names: tuple[str, ...]) -> tuple[float, ...] | None:
    ordered = prices_in_order(options.prices, len(names), names)
    prices = None if ordered is None else tuple(ordered.tolist())
    if options.max_spend is not None:
        check_max_spend(options.max_spend, prices)
    return prices


def _checked_budget(budget: int | None, n_arms: int, n_items: int | None, epsilon: float) -> int:
    if n_items is not None:
        return SharedItems(n_arms, n_items).checked_budget(budget)
    return IndependentArms(n_arms).checked_budget(budget or (None if epsilon else _CALLS_FOR_EACH_ARM * n_arms))


def _check_sampling(options: StudyOptions, n_arms: int, n_items: int | None) -> None:
    if n_items is not None:
        options.check_open_to_items()
    if options.asked.takes("slack") and options.k is not None:
        raise ValueError("give k, for the top k, or slack, for the cheapest good arm, but not both")
    if options.past is not None and n_items is None and not options.asked.takes("past"):
        raise ValueError("a past helps with k, a threshold or items, and this study has none of those; leave it out")
    if options.by == WINS:
        others = {name: getattr(options, name) for name in ("bounds", "sigma", "k", "threshold", "slack", "question")}
        _check_wins(n_arms, options.agent, **others, items=n_items)
    elif n_items is not None and (options.bounds is None or options.sigma is not None):
        raise ValueError(
            "with items, give bounds, the lowest and highest possible score, and no sigma: "
            "the guarantee on shared items does not cover unbounded scores"
        )
    if n_items is None and options.target is not None:
        raise ValueError("target says what an answer on shared items is about, so it needs items")
    if options.bounds is None and options.sigma is None and options.by != WINS:
        raise ValueError(
            "give bounds, the lowest and highest possible reward: the guarantee rests on them. If there are none, give "
            "bounds and clip=True to cap the rewards, as for revenue, or by='wins' to ask which arm is usually ahead, "
            "as for timings. A known sigma serves too"
        )


def _check_wins(n_arms: int, agent: Any, **others: Any) -> None:
    given = [name for name, value in others.items() if value is not None] + ([] if agent == AUTO else ["agent"])
    if given:
        raise ValueError(
            f"by='wins' asks which one arm is ahead of each other in most rounds, and takes no {given[0]}; "
            f"leave out one of the two"
        )
    if n_arms > _MOST_ARMS_BY_WINS:
        raise ValueError(f"by='wins' compares up to {_MOST_ARMS_BY_WINS:,} arms, not {n_arms:,}")


def _check_duels(options: StudyOptions, n_arms: int) -> None:
    checked_contestants(n_arms)
    check_epsilon(options.epsilon)
    for name, each in declared(StudyOptions).items():
        value, default = getattr(options, name), AUTO if name == "agent" else each.default
        if name not in ("by", *FOR_DUELS) and value is not None and (default is None or value != default):
            raise ValueError(f"a study by duels asks for the one arm that no other beats, and takes no {name}")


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

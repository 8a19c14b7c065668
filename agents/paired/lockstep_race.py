"""A race on shared items in which all arms take each item together. docs/proofs.md has its proof."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.random import Generator

from bandit_envs.agents.best_arm.leader import DROPPED, PARKED, RACING
from bandit_envs.agents.paired.paired_race import OnSharedItems
from bandit_envs.agents.runtime.compiled import Compiled, MoveBuffer, Records, add_pull, answer, record_type
from bandit_envs.arrays import Floats, Ints
from bandit_envs.game.cells import Prefixes
from bandit_envs.game.guarantee import PROVED_ON_ITEMS
from bandit_envs.game.moves import Answer, Move
from bandit_envs.game.problem import TABLE, Problem
from bandit_envs.game.stats import ItemArrays, Stats
from bandit_envs.jit import kernel, lazy_kernel
from bandit_envs.stopping.certificate import TIE

_MOST_AT_STAKE = 0.8  # No bet on one item stakes a larger share of the wealth.
_PRIOR_SCATTER = 2.0
_ITEMS_PER_EXTRA = 100  # A move buys one more item ahead for each 100 that are done, which changes no decision.
_ITEMS_TO_DROP_AN_ARM = 25  # A rival that is still racing is taken to need as many items again, and this many more.
_ARM = record_type(status=np.int64, done=np.int64, total=float, scatter=float, strict=float, lenient=float)
_ITEM = record_type(champion=np.int64, champions_total=float)  # Both fields are as they were before the item.
# `done` items have begun, and `crowned` had when the champion took over.
_SCALARS = record_type(champion=np.int64, done=np.int64, crowned=np.int64, is_handing_over=np.int64)


class LockstepState(NamedTuple):
    """The state of a race, in which scores and epsilon are in units of `width`, from `low`."""

    low: float
    width: float
    epsilon: float
    goal: float  # This wealth drops or parks an arm.
    is_table: bool
    may_hand_over: bool
    budget: int
    tie_order: Ints
    arms: Records
    items: Records
    scalars: Records

    def decide(self, seen: ItemArrays, total: int, move: MoveBuffer) -> int:
        if _run(self, seen.scores):
            return answer(move, self.scalars[0].champion)
        depth = len(self.items)
        for arm in range(len(self.arms)):
            if self.arms[arm].status == RACING:
                depth = min(depth, self.arms[arm].done)
        entries = 0
        for arm in range(len(self.arms)):
            if self.arms[arm].status == RACING and seen.scores.counts[arm] == depth:
                entries = add_pull(move, entries, arm, 1)
        affordable = (self.budget - total) // entries
        move.times[:entries] = max(min(1 + depth // _ITEMS_PER_EXTRA, affordable), 1)
        return entries


@dataclass
class LockstepRace(OnSharedItems, Compiled):
    """On each item, bet on the champion against every other arm. An arm is out once that bet has won 1 / delta."""

    questions: ClassVar[tuple[str, ...]] = ("best_arm",)
    guarantee = PROVED_ON_ITEMS[TABLE]
    may_hand_over: ClassVar[bool] = False
    tries_each_arm = False

    def build(self, problem: Problem, rng: Generator) -> LockstepState:
        self.guarantee = PROVED_ON_ITEMS[problem.target]
        assert problem.bounds is not None
        low, high = problem.bounds
        self._race = LockstepState(
            low=float(low),
            width=float(high - low),
            epsilon=problem.epsilon / (high - low),
            goal=1 / problem.delta,
            is_table=problem.target == TABLE,
            may_hand_over=self.may_hand_over,
            budget=problem.budget,
            tie_order=self.tie_order,
            arms=np.zeros(problem.n_arms, _ARM),
            items=np.zeros(self.n_items, _ITEM),
            scalars=np.zeros(1, _SCALARS),
        )
        self._race.arms["strict"] = 1.0
        self._race.arms["lenient"] = 1.0
        self._race.scalars["champion"] = self.tie_order[0]
        return self._race

    def contenders(self) -> Ints:
        return np.flatnonzero(self._race.arms["status"] != DROPPED)


class FirstLeg(LockstepRace):
    """The race as the first leg of another. Once it `has_handed_over`, its `Answer` only marks its end."""

    questions = ("best_arm", "top_k")  # It serves only where k is 1.
    may_hand_over = True

    def start(self, problem: Problem, rng: Generator) -> None:
        super().start(problem, rng)
        self.has_handed_over = False

    def act(self, stats: Stats) -> Move:
        move = super().act(stats)
        self.has_handed_over = isinstance(move, Answer) and bool(self._race.scalars["is_handing_over"][0])
        return move

    @property
    def wealths(self) -> Floats:
        return np.array(self._race.arms["strict"])


@kernel
def should_hand_over(racing: int, done: int, n_items: int) -> bool:
    """Say whether finishing the leader would cost less than the rivals, but for the closest, are likely to take."""
    return (racing - 2) * (done + _ITEMS_TO_DROP_AN_ARM) >= n_items - done


@lazy_kernel(most_numbers=50_000)
def _run(race: LockstepState, scores: Prefixes) -> bool:
    """Go on as far as the scores allow. Return whether the champion is the answer, or the race hands over."""
    now = race.scalars[0]
    while _catch_up(race, scores):
        if now.is_handing_over:
            return True
        leader = _leader(race)
        if now.done == len(race.items) and race.is_table:
            now.champion = leader
            return True
        if race.arms[leader].total > race.arms[now.champion].total + race.epsilon * now.done / 2:
            _crown(race, leader)
            continue
        if race.is_table:
            _drop_hopeless_arms(race)
        if _count_racing(race) == 1:
            return True
        if now.done == len(race.items):
            return False
        if race.may_hand_over and should_hand_over(_count_racing(race), now.done, len(race.items)):
            now.is_handing_over = 1
            # Parked arms make up their items, without credit, since the depth at which one stopped is no stopping time.
            _crown(race, now.champion)
            continue
        race.items[now.done].champion = now.champion
        race.items[now.done].champions_total = race.arms[now.champion].total
        now.done += 1
    return False


@kernel
def _catch_up(race: LockstepState, scores: Prefixes) -> bool:
    """Take each racing arm through the items that have begun. Return whether none of them lacks a score."""
    now = race.scalars[0]
    if scores.counts[now.champion] < now.done:
        return False
    is_level = True
    for arm in range(len(race.arms)):
        own = race.arms[arm]
        while own.status == RACING and own.done < min(now.done, scores.counts[arm]):
            _take_item(race, scores, arm)
        is_level &= own.status != RACING or own.done == now.done
    return is_level


@kernel
def _take_item(race: LockstepState, scores: Prefixes, arm: int) -> None:
    """Bet on an arm's next item for that item's own champion, who was chosen before it, even if the arm is late."""
    own = race.arms[arm]
    item = race.items[own.done]
    score = _score(race, scores, arm, own.done)
    if arm != item.champion:
        lead = item.champions_total - own.total
        left = len(race.items) - own.done
        gain = len(race.items) / left if race.is_table else 1.0
        # This is the difference to expect, if the two means are equal.
        if_equal = -lead / left if race.is_table else 0.0
        stake = gain * (lead + race.epsilon * own.done) / (own.scatter + _PRIOR_SCATTER)
        stake = min(max(stake, 0.0), _MOST_AT_STAKE / max(1.0, 1 + if_equal))
        surprise = _score(race, scores, item.champion, own.done) - score - if_equal
        credited = surprise + gain * race.epsilon
        own.scatter += credited * credited
        own.strict *= 1 + stake * surprise
        # Credit counts only in the present reign.
        own.lenient *= 1 + stake * (credited if own.done >= race.scalars[0].crowned else surprise)
        if own.strict >= race.goal:
            own.status = DROPPED
        elif own.lenient >= race.goal:
            own.status = PARKED
    own.total += score
    own.done += 1


@kernel
def _crown(race: LockstepState, champion: int) -> None:
    now = race.scalars[0]
    now.champion = champion
    now.crowned = now.done
    for arm in range(len(race.arms)):
        own = race.arms[arm]
        own.lenient = own.strict
        if own.status == PARKED:
            own.status = RACING


@kernel
def _drop_hopeless_arms(race: LockstepState) -> None:
    """Take out the arms that could not catch the champion even with full marks on the rest of the table."""
    now = race.scalars[0]
    n_items = len(race.items)
    for arm in range(len(race.arms)):
        own = race.arms[arm]
        if own.status == RACING and arm != now.champion:
            possible_lead = (own.total + n_items - now.done - race.arms[now.champion].total) / n_items
            if possible_lead < -TIE:
                own.status = DROPPED
            elif possible_lead <= race.epsilon + TIE:
                own.status = PARKED


@kernel
def _leader(race: LockstepState) -> int:
    leader = race.scalars[0].champion
    for arm in race.tie_order:
        if race.arms[arm].status == RACING and race.arms[arm].total > race.arms[leader].total:
            leader = arm
    return leader


@kernel
def _count_racing(race: LockstepState) -> int:
    count = 0
    for arm in range(len(race.arms)):
        count += race.arms[arm].status == RACING
    return count


@kernel
def _score(race: LockstepState, scores: Prefixes, arm: int, item: int) -> float:
    return (scores.values[scores.starts[arm] + item] - race.low) / race.width

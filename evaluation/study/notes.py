"""What else a study's user should know: what ran out, what was lost, and which rewards look cached."""

from collections.abc import Iterable

import numpy as np

from bandit_envs.evaluation.journal.settings import DUELS, Settings
from bandit_envs.evaluation.study.game import StudyGame
from bandit_envs.evaluation.study.rewards import ToldRewards
from bandit_envs.evaluation.verdict.findings import DECIDED, UNDECIDED, Findings
from bandit_envs.evaluation.verdict.phrases import capitalised, listed
from bandit_envs.game.guarantee import POPULATION, aims_at_delta
from bandit_envs.game.past import Past
from bandit_envs.questions.best_arm import BestArm
from bandit_envs.tables.reading import counted

_FEWEST_REPEATS = 5  # Fewer equal rewards are no sign of anything.
_NO_MONEY = "The money ran out before the agent could answer. Give a larger max_spend, or a larger epsilon."


def note_on(settings: Settings, told: ToldRewards, findings: Findings, *, is_spent: bool, lacks_money: bool) -> str:
    repeated = repeated_rewards(settings, told, range(len(settings.arms)))
    sentences = [_unbeaten_rivals(settings, findings)]
    if findings.outcome == UNDECIDED and (is_spent or settings.n_items):
        sentences = [_NO_MONEY if lacks_money else _what_ran_out(settings, told, is_spent), _losses(settings, told)]
    return " ".join(filter(None, [*sentences, repeated and f"{capitalised(repeated)}."]))


def note_on_past(past: Past | None, game: StudyGame) -> str:
    if past is None:
        return ""
    return str(past) if game.uses_past else f"{past} It is not used by {game.name}."


def unused_past(agent: str) -> str:
    return (
        f"{agent} makes no use of the past. It helps the default agent with a threshold, or with k and an epsilon, "
        "given bounds or a known sigma. On a table of shared items, it helps agent='relay-race'"
    )


def _unbeaten_rivals(settings: Settings, findings: Findings) -> str:
    others = int(np.count_nonzero(~findings.ruled_out)) - len(findings.leaders)
    if findings.outcome != DECIDED or others <= 0 or settings.asked.takes("slack") or findings.largest_lead == 0:
        return ""
    if not aims_at_delta(findings.promise.claim):
        return "The agent answered before the rewards ruled the other contenders out."
    prices = np.array(settings.prices or ())
    could_ask = settings.asked.name == BestArm.name and settings.prices and not settings.counts_wins
    is_dear = could_ask and prices[~findings.ruled_out].min() < prices[findings.leaders[0]]
    return (
        f"Not ruled out: {counted(others, 'other arm')}. None can be better by more than epsilon={settings.epsilon:g}, "
        "so no more was spent on them."
    ) + (" Some cost less than the answer, and find_cheapest asks whether they are good enough." if is_dear else "")


def repeated_rewards(settings: Settings, told: ToldRewards, arms: Iterable[int]) -> str:
    """Name those of these arms whose rewards are all one value inside the bounds, as a cache would give them."""
    if settings.n_items is not None or settings.by == DUELS:
        return ""
    extremes = settings.bounds or (0, 1)  # An arm may well always pass, or always fail.
    values = {arm: told.repeated_reward(arm) for arm in arms if len(told.prefixes[arm]) >= _FEWEST_REPEATS}
    names = [settings.arms[arm] for arm, value in values.items() if value not in (None, *extremes)]
    if not names:
        return ""
    return (
        f"each of these arms has given one and the same reward every time: {listed(names)}. If a cache or a fixed seed "
        "repeats one result, no verdict on them means anything; make each call a fresh draw, or give items"
    )


def _what_ran_out(settings: Settings, told: ToldRewards, is_spent: bool) -> str:
    if settings.n_items is None or (is_spent and told.spent < len(settings.arms) * settings.n_items):
        return "The budget ran out before the agent could answer. Give a larger budget, or a larger epsilon."
    if settings.target != POPULATION:
        return "The items ran out before the agent could answer."
    return (
        "The items ran out before the agent could answer. Begin a study with more items, give a larger epsilon, or ask "
        "about these items alone with target='table'."
    )


def _losses(settings: Settings, told: ToldRewards) -> str:
    if not told.lost:
        return ""
    share = 100 * told.lost / told.spent
    lost = f"Lost results count against the leader: {told.lost:,} of {told.spent:,} ({share:.3g}%)."
    if settings.n_items is None:
        return f"{lost} A lead below that share of the range may never be proved. With retries, fewer are lost."
    return f"{lost} To have those cells asked for again, go on with the log and retries={settings.retries + 1} or more."

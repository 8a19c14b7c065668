"""A study's verdict, and the remarks beside it, in plain words."""

import math
from collections.abc import Iterable

from bandit_envs.evaluation.live.settings import WINS, Settings
from bandit_envs.evaluation.live.standings import Standing, tied_on_the_table
from bandit_envs.evaluation.live.study_game import StudyGame
from bandit_envs.evaluation.live.told_rewards import ToldRewards
from bandit_envs.evaluation.live.wording import as_list, confidence, listed
from bandit_envs.game.guarantee import Guarantee, Kind, aims_at_delta
from bandit_envs.game.problem import POPULATION
from bandit_envs.tables.reading import counted

CYCLE = "every arm is behind some other in most rounds, so none is the best by wins. Compare their means instead"
_FEWEST_REPEATS = 5  # Fewer equal rewards are no sign of anything.


def verdict_of(
    settings: Settings, outcome: str, leader: str | list[str], shortfall: float, guarantee: Guarantee
) -> str:
    """Say what is claimed of the answer or of the leader, or return "" if nothing is."""
    is_decided = outcome == "decided"
    width = math.inf if settings.bounds is None else settings.bounds[1] - settings.bounds[0]
    has_claim = aims_at_delta(guarantee) or guarantee.kind is Kind.CONDITIONAL
    if not (has_claim and (is_decided or shortfall < width)) or (settings.threshold is not None and not is_decided):
        return ""
    sureness = f"With {confidence(settings.delta, is_approximate=guarantee.kind is Kind.APPROXIMATE)}"
    if guarantee.kind is Kind.CONDITIONAL:
        sureness += ", if the guarantee's condition holds"
    amount = _rounded_up(shortfall)
    margin = f" by more than {amount}" if shortfall else ""
    if settings.threshold is not None:
        return f"{sureness}, no arm is on the wrong side{margin}."
    if settings.by == WINS:
        return f"{sureness}, no arm is ahead of it{margin} in most rounds. That is not about means."
    if not settings.names_one_arm:
        return f"{sureness}, no other choice of {len(leader):,} has a better average{margin}."
    if is_decided:
        return f"{sureness}, no arm is better{margin}."
    return f"{sureness}, {listed(as_list(leader))} is at most {amount} behind the best."


def note_on(
    settings: Settings, told: ToldRewards, game: StudyGame, outcome: str, standing: Standing, *, is_spent: bool
) -> str:
    if outcome == "running":
        return "The agent needs more rewards before it can answer."
    if outcome == "cycle":
        return f"{CYCLE[0].upper()}{CYCLE[1:]}."
    if outcome == "undecided":
        return " ".join(filter(None, [_what_ran_out(settings, told, is_spent), _losses(settings, told)]))
    if tied := tied_on_the_table(settings, told, standing):
        whom = "the answer" if settings.names_one_arm else "the last of the answer"
        return f"On these items, {listed([settings.arms[arm] for arm in tied])} would do exactly as well as {whom}."
    others = len(standing.contenders) - len(standing.leaders)
    leads = game.possible_leads()
    if others <= 0 or (leads is not None and not leads.any()):
        return ""
    if game.is_held_to_delta:
        return (
            f"Not ruled out: {counted(others, 'other arm')}. None can be better by more than "
            f"epsilon={settings.epsilon:g}, so no more was spent on them."
        )
    return "The agent answered before the rewards ruled the other contenders out."


def repeated_rewards(settings: Settings, told: ToldRewards, arms: Iterable[int]) -> str:
    """Name those of these arms whose rewards are all one value inside the bounds, as a cache would give them."""
    if settings.n_items is not None:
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
    if settings.table_cells is None or (is_spent and told.spent < settings.table_cells):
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


def _rounded_up(amount: float) -> str:
    """Keep three digits, since a bound that is rounded down would claim too much."""
    nearest = f"{amount:.3g}"
    if float(nearest) >= amount * (1 - 1e-12):
        return nearest
    return f"{float(nearest) + 10 ** (math.floor(math.log10(amount)) - 2):.3g}"

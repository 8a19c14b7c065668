"""The windows of a champion race: the spans of moves over which each rival is compared with the champions.

A rival is pulled in its window's last move. Its deficit is the champions' mean reward in the window, less its own.
Variances are in units of one reward's.
"""

from typing import NamedTuple

import numpy as np

from bandit_envs.agents.runtime.compiled import Records, record_type
from bandit_envs.jit import kernel

_TOTALS = record_type(
    moves=int,
    lead=float,  # This is the sum, over the moves, of the champion's mean reward.
    lead_variance=float,  # This is the sum of those means' variances.
)
# Everything is fixed when a window opens, before any of its rewards is seen, as the proof demands.
_WINDOW = record_type(
    start=int,
    end=int,
    pulls=int,
    pulls_per_move=float,
    weight=float,  # The e-process weighs the window's deficit by this.
    lead_before=float,  # This and the next are the totals at the window's start.
    lead_variance_before=float,
)


class Windows(NamedTuple):
    of_arm: Records
    totals: Records


def new_windows(n_arms: int) -> Windows:
    return Windows(of_arm=np.zeros(n_arms, _WINDOW), totals=np.zeros(1, _TOTALS))


@kernel
def open_window(windows: Windows, arm: int, slowness: float, runner_up_pulls: int) -> None:
    """Let an arm be pulled `slowness` times less often than the runner-up, which has that many pulls in a move."""
    window = windows.of_arm[arm]
    totals = windows.totals[0]
    length = max(int(slowness / runner_up_pulls + 0.5), 1)
    pulls = max(int(runner_up_pulls / max(slowness, 1.0) + 0.5), 1)
    start = totals.moves
    window.start = start
    window.end = start + length
    window.pulls = pulls
    window.pulls_per_move = pulls / length
    window.lead_before = totals.lead
    window.lead_variance_before = totals.lead_variance


@kernel
def weigh_window(windows: Windows, arm: int, champion_pulls: int) -> None:
    """Weigh a window by one over the variance that its deficit will have if the champion keeps these pulls."""
    window = windows.of_arm[arm]
    window.weight = 1 / (1 / window.pulls + 1 / (champion_pulls * (window.end - window.start)))


@kernel
def add_lead(windows: Windows, reward: float, variance: float) -> None:
    """Take in the champion's mean reward in the last move."""
    totals = windows.totals[0]
    totals.lead += reward
    totals.lead_variance += variance


@kernel
def closing_deficit(windows: Windows, arm: int, reward: float, reward_variance: float) -> tuple[float, float]:
    """Return the deficit and its variance, for a window that has just ended with this mean reward."""
    window = windows.of_arm[arm]
    totals = windows.totals[0]
    share = 1 / (window.end - window.start)
    deficit = (totals.lead - window.lead_before) * share - reward
    variance = (totals.lead_variance - window.lead_variance_before) * share * share + reward_variance
    return deficit, variance

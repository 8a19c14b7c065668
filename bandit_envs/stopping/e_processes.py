"""E-processes against an arm being the best, from its deficits to the champions. docs/proofs.md has the proof."""

from typing import NamedTuple, Protocol

from bandit_envs.arrays import Floats
from bandit_envs.jit import jit_method
from bandit_envs.stopping.mixture import bet, sum_is_high

STRICT, LENIENT = range(2)  # each arm's two accounts; the second is credited with epsilon


class EProcess(Protocol):
    @property
    def accounts(self) -> Floats:
        """Its state, for each arm and account."""

    def add_and_test(self, arm: int, account: int, deficit: float, weight: float, variance: float) -> bool:
        """Enter a deficit, whose variance is in units of one reward's. Returns whether the evidence now suffices."""


@jit_method
def add_and_test(e_process: EProcess, arm: int, account: int, deficit: float, weight: float, variance: float) -> bool:
    return e_process.add_and_test(arm, account, deficit, weight, variance)


class MixtureEProcess(NamedTuple):
    """The evidence is the Gaussian mixture on a weighted sum of deficits."""

    accounts: Floats  # for each arm and account: the sum, and its variance proxy
    unit: float
    level: float

    def add_and_test(self, arm: int, account: int, deficit: float, weight: float, variance: float) -> bool:
        self.accounts[arm, account, 0] += weight * deficit * self.unit
        self.accounts[arm, account, 1] += weight * weight * variance
        return sum_is_high(self.accounts[arm, account, 0], self.accounts[arm, account, 1], self.level)


class BettingEProcess(NamedTuple):
    """The evidence is the wealth from betting on each deficit."""

    accounts: Floats  # for each arm and account: the wealth of each component
    unit: float
    goal: float

    def add_and_test(self, arm: int, account: int, deficit: float, weight: float, variance: float) -> bool:
        return bet(self.accounts[arm, account], deficit * self.unit) >= self.goal

# moved
from bandit_envs.stopping.swaps import SwapRule as SwapRule

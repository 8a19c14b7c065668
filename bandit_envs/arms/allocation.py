# moved
from bandit_envs.arms.divergences import characteristic_times as characteristic_times
from bandit_envs.arms.divergences import solve_allocation as solve_allocation

# moved
from bandit_envs.lower_bounds.bound import bisect as bisect

# moved
from bandit_envs.arrays import as_rewards as as_rewards

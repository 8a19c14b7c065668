# moved
from bandit_envs.arms.family import Memory as Memory
from bandit_envs.arms.family import RewardSource as RewardSource

# moved
from bandit_envs.lower_bounds.bound import MOST_LEVELS as MOST_LEVELS
from bandit_envs.lower_bounds.bound import ONE_ARM_AT_A_TIME as ONE_ARM_AT_A_TIME
from bandit_envs.lower_bounds.bound import Bound as Bound
from bandit_envs.lower_bounds.bound import BoundSetting as Yardstick  # noqa: F401
from bandit_envs.lower_bounds.bound import Levels as Levels
from bandit_envs.lower_bounds.bound import binary_divergence as binary_divergence

# moved
from bandit_envs.stopping.pair import PairRule as PairRule
from bandit_envs.stopping.pair import level_for_any_counts as level_for_any_counts
from bandit_envs.stopping.pair import pair_level as pair_level

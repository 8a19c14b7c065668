# moved
from bandit_envs.agents.ranking.pair_race import sort_by_mean as sort_by_mean

# moved
from bandit_envs.evaluation.lower_bounds import lower_bound as lower_bound
from bandit_envs.evaluation.lower_bounds import optimal_weights as optimal_weights

# moved
from bandit_envs.lower_bounds.orders import bound_for_linear_arms as bound_for_linear_arms

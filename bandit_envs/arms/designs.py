# moved
from bandit_envs.arms.linear import OptimalDesign as Design  # noqa: F401
from bandit_envs.arms.linear import OptimalDesign as OptimalDesign
from bandit_envs.arms.linear import optimal_design as optimal_design

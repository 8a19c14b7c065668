# moved
from bandit_envs.agents.sign.bayes import GRID_POINTS as GRID_POINTS

# moved
from bandit_envs.stopping.confidence import least_margins as least_margins

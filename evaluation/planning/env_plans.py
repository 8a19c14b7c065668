# moved
from bandit_envs.evaluation.planning.plan import plan_one as plan_one

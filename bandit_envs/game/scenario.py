# moved
from bandit_envs.episodes.scenario import Scenario as Scenario
from bandit_envs.episodes.scenario import checked_budget as checked_budget
from bandit_envs.episodes.scenario import checked_target as checked_target
from bandit_envs.episodes.scenario import make_problem as make_problem
from bandit_envs.episodes.scenario import make_scenario as make_scenario

# moved
from bandit_envs.evaluation.report.results import Results as Run  # noqa: F401
from bandit_envs.evaluation.report.results import load_results as load_run  # noqa: F401

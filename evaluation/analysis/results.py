# moved
from bandit_envs.evaluation.report.results import Failure as Failure
from bandit_envs.evaluation.report.results import Results as Results
from bandit_envs.evaluation.report.results import load_results as load_results

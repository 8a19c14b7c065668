# moved
from bandit_envs.evaluation.report.tables import Cell as Cell
from bandit_envs.evaluation.report.tables import TextTable as Grid  # noqa: F401
from bandit_envs.evaluation.report.tables import as_markdown as as_markdown
from bandit_envs.evaluation.report.tables import estimate as estimate
from bandit_envs.evaluation.text import number as number
from bandit_envs.evaluation.text import one_line as one_line
from bandit_envs.evaluation.text import percent as percent

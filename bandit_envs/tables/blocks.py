# moved
from bandit_envs.tables.table import Blocks as Blocks
from bandit_envs.tables.table import Grouping as Grouping

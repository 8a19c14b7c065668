# moved
from bandit_envs.arms.instances import NAMED_TABLES as NAMED_TABLES
from bandit_envs.arms.instances import named_table as named_table
from bandit_envs.arms.instances import names_a_table as names_a_table
from bandit_envs.arms.instances import near_copies as near_copies
from bandit_envs.arms.instances import opposed as opposed
from bandit_envs.arms.instances import rare_wins as rare_wins

# moved
from bandit_envs.env import read_options as read_options
from bandit_envs.vector import masked_rows as masked_rows
from bandit_envs.vector import means_refused as means_refused
from bandit_envs.vector import scenarios_by_rows as scenarios_by_rows
from bandit_envs.vector import shared_generator as shared_generator

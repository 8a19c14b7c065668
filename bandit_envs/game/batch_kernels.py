# moved
from bandit_envs.episodes.batch_kernels import BatchState as Board  # noqa: F401
from bandit_envs.episodes.batch_kernels import Simulation as Simulation
from bandit_envs.episodes.batch_kernels import advance as advance
from bandit_envs.episodes.batch_kernels import close as close
from bandit_envs.episodes.batch_kernels import play as play
from bandit_envs.episodes.batch_kernels import pull_rows as pull_rows
from bandit_envs.episodes.batch_kernels import read_actions as read_actions
from bandit_envs.episodes.batch_kernels import reopen as reopen
from bandit_envs.episodes.batch_kernels import sum_up as sum_up

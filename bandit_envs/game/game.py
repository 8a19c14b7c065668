# moved
from bandit_envs.episodes.game import Arms as Arms
from bandit_envs.episodes.game import Game as Game
from bandit_envs.episodes.game import pull as pull
from bandit_envs.episodes.game import pull_entries as pull_entries
from bandit_envs.episodes.game import sample as sample

# moved
from bandit_envs.episodes.checkpoints import WatchedGame as WatchedGame
from bandit_envs.episodes.checkpoints import regrets_at_checkpoints as regrets_at_checkpoints

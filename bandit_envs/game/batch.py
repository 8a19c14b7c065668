# moved
from bandit_envs.episodes.batch import GameBatch as GameBatch
from bandit_envs.episodes.batch import Games as Games

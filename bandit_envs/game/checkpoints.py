# moved
from bandit_envs.episodes.checkpoints import Snapshots as Snapshots
from bandit_envs.episodes.checkpoints import complete as complete
from bandit_envs.episodes.checkpoints import is_incomplete as is_incomplete
from bandit_envs.episodes.checkpoints import new_snapshots as new_snapshots
from bandit_envs.episodes.checkpoints import next_checkpoint as next_checkpoint
from bandit_envs.episodes.checkpoints import note_move as note_move

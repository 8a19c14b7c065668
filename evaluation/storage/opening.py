# moved
from bandit_envs.evaluation.storage.store import FILE as FILE
from bandit_envs.evaluation.storage.store import opened as opened

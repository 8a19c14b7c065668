# moved
from bandit_envs.evaluation.reproduce.boundaries import crossing_chances as crossing_chances

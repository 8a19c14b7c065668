# moved
from bandit_envs.episodes.simulated import CORRECT as CORRECT
from bandit_envs.episodes.simulated import OUTCOMES as OUTCOMES
from bandit_envs.episodes.simulated import UNDECIDED as UNDECIDED
from bandit_envs.episodes.simulated import WRONG as WRONG
from bandit_envs.episodes.simulated import EpisodeResult as Verdict  # noqa: F401
from bandit_envs.episodes.simulated import SimulatedGame as SimulatedGame

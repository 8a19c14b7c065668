# moved
from bandit_envs.episodes.actions import EpisodeView as Sight  # noqa: F401
from bandit_envs.game.comparisons import draw_tie_breaks as draw_tie_breaks

# moved
from bandit_envs.game.comparisons import sides_taken as sides_taken
from bandit_envs.questions.threshold import ThresholdQuestion as Sides  # noqa: F401

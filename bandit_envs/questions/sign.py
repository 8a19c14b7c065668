# moved
from bandit_envs.game.comparisons import ABOVE as ABOVE
from bandit_envs.game.comparisons import BELOW as BELOW
from bandit_envs.questions.threshold import MeanSign as MeanSign
from bandit_envs.questions.threshold import Sign as Sign

# moved
from bandit_envs.game.comparisons import ROUNDING as ROUNDING
from bandit_envs.game.comparisons import allowed_rounding as allowed_rounding
from bandit_envs.game.comparisons import looks_constant as looks_constant

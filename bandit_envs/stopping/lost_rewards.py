# moved
from bandit_envs.game.stats import with_lost_rewards as with_lost_rewards

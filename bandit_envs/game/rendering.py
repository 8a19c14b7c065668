# moved
from bandit_envs.episodes.rendering import MODES as MODES
from bandit_envs.episodes.rendering import MOST_ARMS as MOST_ARMS
from bandit_envs.episodes.rendering import as_image as as_image
from bandit_envs.episodes.rendering import as_text as as_text

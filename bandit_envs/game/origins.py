# moved
from bandit_envs.episodes.origins import MAX_ARMS as MAX_ARMS
from bandit_envs.episodes.origins import MAX_DRAWN as MAX_DRAWN
from bandit_envs.episodes.origins import Origin as Origin
from bandit_envs.episodes.origins import count_arms as count_arms
from bandit_envs.episodes.origins import origin_of as origin_of
from bandit_envs.episodes.origins import refuse_sigma as refuse_sigma

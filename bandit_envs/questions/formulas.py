# moved
from bandit_envs.questions.question import borders_of_the_top as borders_of_the_top
from bandit_envs.questions.question import hoeffding_pulls as hoeffding_pulls
from bandit_envs.questions.question import pulls_for_a_set as pulls_for_a_set
from bandit_envs.questions.question import two_levels as two_levels
from bandit_envs.questions.question import z_scores_from as z_scores_from

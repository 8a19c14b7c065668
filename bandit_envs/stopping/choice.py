# moved
from bandit_envs.questions.named_rules import AtThreshold as AtThreshold
from bandit_envs.questions.named_rules import RuleChoice as RuleChoice
from bandit_envs.questions.named_rules import ThresholdFunction as ThresholdFunction
from bandit_envs.questions.named_rules import chosen_rule as chosen_rule
from bandit_envs.questions.named_rules import guarantee_of_choice as guarantee_of_choice

# moved
from bandit_envs.evaluation.text import as_text as as_text
from bandit_envs.evaluation.text import printable as printable

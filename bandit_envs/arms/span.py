# moved
from bandit_envs.arms.linear import Span as Span
from bandit_envs.arms.linear import fitted_means as fitted_means
from bandit_envs.arms.linear import is_linear as is_linear
from bandit_envs.arms.linear import span_of as span_of

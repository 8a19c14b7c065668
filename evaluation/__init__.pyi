# The package's exports, for type checkers and for `__init__.py`, which needs these imports to be relative.
# ruff: noqa: TID251
from .analysis.exact import ExactScore as ExactScore
from .analysis.exact import exact_score as exact_score
from .analysis.lower_bounds import lower_bound as lower_bound
from .analysis.lower_bounds import optimal_weights as optimal_weights
from .analysis.results import Failure as Failure
from .analysis.results import Results as Results
from .analysis.results import load_results as load_results
from .auditing.conformance import check_agent as check_agent
from .auditing.findings import Audit as Audit
from .auditing.search import audit as audit
from .execution.replaying import replay as replay
from .harness import AgentError as AgentError
from .harness import AgentWarning as AgentWarning
from .harness import evaluate as evaluate
from .live.advice import Advice as Advice
from .live.advising import advise as advise
from .live.decision import Decision as Decision
from .live.find_best import find_best as find_best
from .live.history import Request as Request
from .live.history import StudyWarning as StudyWarning
from .live.study import Study as Study
from .merging import merge_results as merge_results
from .planning.plan import SetupWarning as SetupWarning
from .recording import record as record
from .training import train as train

# These are the package's exports, for type checkers and for `__init__.py`, which needs the imports to be relative.
from .evaluation import Study as Study
from .evaluation import advise as advise
from .evaluation import evaluate as evaluate
from .evaluation import find_above as find_above
from .evaluation import find_best as find_best
from .evaluation import find_best_async as find_best_async
from .evaluation import find_cheapest as find_cheapest
from .evaluation import find_winner as find_winner
from .evaluation import find_winner_async as find_winner_async
from .evaluation import gate as gate
from .game.moves import Answer as Answer
from .game.moves import Pull as Pull
from .game.problem import Problem as Problem
from .game.stats import Stats as Stats
from .questions.question import Question as Question
from .questions.registry import register_question as register_question
from .simulator import Simulator as Simulator
from .stopping.rule import Review as Review
from .stopping.rule import StoppingRule as StoppingRule
from .warning_types import TableWarning as TableWarning

__version__: str

"""Why an agent or a rule will not take a problem on. Callers go by the type, never by the message."""


class Refusal(ValueError):
    """It cannot play this problem, and says so before any pull."""


class WrongQuestion(Refusal):
    """It was written for other questions. Another question's rule would run, and prove nothing."""


class UnmetAssumption(Refusal):
    """It rests on something that these rewards do not grant."""


class BudgetTooSmall(Refusal):
    """It could play the same problem with a larger budget."""

"""These errors say why an agent or a rule will not take a problem on. Callers go by the type, never the message."""


class Refusal(ValueError):
    """An agent or a rule cannot play this problem, and says so before any pull."""


class WrongQuestion(Refusal):
    """The agent or rule was written for other questions. It would run on this one, and prove nothing."""


class UnmetAssumption(Refusal):
    """The agent or rule rests on something that these rewards do not grant."""


class BudgetTooSmall(Refusal):
    """The agent could play the same problem with a larger budget."""

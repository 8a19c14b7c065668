"""The base of this package's warnings, and the one that the game itself gives."""


class BanditWarning(UserWarning):
    def __init__(self, message: str = "") -> None:  # which gives `help` a signature to show
        super().__init__(message)


class TableWarning(BanditWarning):
    """A table was read, but perhaps not as its owner meant it.

    Example:
        >>> import warnings
        >>> from bandit_envs import TableWarning
        >>> warnings.simplefilter("error", TableWarning)  # refuse any table that raises a doubt
    """

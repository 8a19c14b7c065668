"""Where the rewards of a run that stopped are kept, and what its error says about them."""

import json
import secrets
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from bandit_envs.evaluation.live.called_study import CalledStudy
from bandit_envs.evaluation.live.history import Request
from bandit_envs.tables.reading import counted


def keep_rewards(study: CalledStudy, error: BaseException, *, has_log: bool) -> str:
    """Give a study without a log a new one. It returns a note on how to go on."""
    calls = counted(study.paid, "finished call")
    if has_log:
        return f"The log has the {calls}. Run the same again to go on from there."
    try:
        log = _saved_somewhere(study.save, ".csv")
    except (OSError, ValueError) as obstacle:
        vars(error)["study"] = study
        return f"No log could be written for the {calls} ({obstacle}). This error's `study` holds their rewards."
    return f"A new log has the {calls}. To go on from there, run the same again with log={str(log)!r}."


def keep_unlogged(rewards: dict[Request, float], error: BaseException) -> str:
    """Put rewards that the log did not take on the error and, for a process that ends with it, in a file."""
    vars(error)["unlogged"] = rewards
    pairs = json.dumps(list(rewards.items()))
    try:
        copy = f"{_saved_somewhere(lambda path: path.write_text(pairs), '.json')} has them as JSON"
    except OSError:
        copy = f"they are {pairs}"
    return (
        f"The log could not take {counted(len(rewards), 'more reward')}. The attribute `unlogged` holds each with its "
        f"request, and {copy}. Before you run again, open the log with Study and `tell` them, or they count as lost."
    )


def _saved_somewhere(save: Callable[[Path], object], suffix: str) -> Path:
    name = f"bandit-envs-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(3)}{suffix}"
    with suppress(OSError):
        return _saved_whole(save, Path.cwd() / name)
    return _saved_whole(save, Path(tempfile.gettempdir()) / name)


def _saved_whole(save: Callable[[Path], object], path: Path) -> Path:
    """A file that a full disk has cut short must not pass for the rewards."""
    try:
        save(path)
    except OSError:
        path.unlink(missing_ok=True)
        raise
    return path

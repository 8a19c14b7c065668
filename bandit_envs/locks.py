"""Some network file systems have no `flock`. There, `FileLock` waits for ever, fails or leaves a stale lock."""

import sys
import tempfile
from pathlib import Path


def can_lock(folder: Path) -> bool:
    """Return whether `FileLock` works in a folder, and raise an OSError if the folder cannot be written."""
    if sys.platform != "win32":
        import fcntl

        with tempfile.TemporaryFile(dir=folder) as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except OSError:  # Nobody else can hold this file, so locks are unsupported.
                return False
    return True

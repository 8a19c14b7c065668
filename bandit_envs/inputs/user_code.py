"""Finding an object in a user's own file or module."""

import hashlib
import importlib
import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

from bandit_envs.inputs import checks


def load_object(reference: str) -> Any:
    """Return the object that `file.py:Name` or `package.module:Name` names."""
    place, _, name = reference.rpartition(":")
    if place.endswith(".py") and not Path(place).is_file():
        raise ValueError(f"there is no file {place}")
    try:
        if place.endswith(".py"):
            module = _run_file(Path(place).resolve())
        else:
            with _on_path(os.getcwd()):
                module = importlib.import_module(place)
    except (Exception, SystemExit) as error:
        lines = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.name == "<module>"]
        where = f" ({Path(lines[-1].filename).name}, line {lines[-1].lineno})" if lines else ""
        raise ValueError(f"cannot load {place}: {type(error).__name__}: {error}{where}") from error
    if not hasattr(module, name):
        own = [key for key, value in vars(module).items() if getattr(value, "__module__", None) == module.__name__]
        checks.choice(f"name in {place}:", name, own)
    return getattr(module, name)


def _run_file(path: Path) -> ModuleType:
    """Run each version of a file as a module of its own, so that a file called random.py hides nothing."""
    source = path.read_bytes()
    name = f"_user_{path.stem}_{hashlib.sha256(os.fsencode(path) + source).hexdigest()[:12]}".replace(".", "_")
    if name not in sys.modules:
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(path)
        try:
            with _on_path(str(path.parent)):
                exec(compile(source, path, "exec", dont_inherit=True), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


@contextmanager
def _on_path(folder: str) -> Iterator[None]:
    """Let the user's code import its neighbours, as it could if it were run as a script. Later, they come last."""
    sys.path.insert(0, folder)
    try:
        yield
    finally:
        sys.path.remove(folder)
        if folder not in sys.path:
            sys.path.append(folder)

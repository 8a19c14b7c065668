"""Gymnasium environments for pure exploration. Importing this package registers their ids."""

from pathlib import Path

import lazy_loader

from bandit_envs import questions  # noqa: F401

__version__ = "0.3.0"

# `__init__.pyi` lists the names. Each is imported when it is first used, so that importing the package stays quick.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

# Git without symlink support checks the links to agents/ and evaluation/ out as text files.
if (Path(__file__).parent / "agents").is_file():
    __path__.append(str(Path(__file__).parent.parent))

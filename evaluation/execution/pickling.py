"""Sending a job to another process or machine, together with the user's own code."""

import io
import linecache
import marshal
import site
import sys
import sysconfig
import threading
from collections import ChainMap
from types import CodeType, ModuleType
from typing import Any, ClassVar

import cloudpickle

_INSTALLED = (sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages())
_LOCK = threading.Lock()  # cloudpickle's list of modules to send whole is global


def is_users(module: ModuleType | None) -> bool:
    """Whether a module is the user's own, rather than installed. A notebook's has no file."""
    name, file = vars(module).get("__name__", "") if module else "", vars(module).get("__file__") if module else None
    if name == "__main__":
        return True
    installed = not isinstance(file, str) or file.startswith(_INSTALLED) or "site-packages" in file
    return not installed and name.partition(".")[0] != "bandit_envs" and str(file).endswith(".py")


def pack(thing: Any) -> bytes:
    with _LOCK:
        already = cloudpickle.list_registry_pickle_by_value()
        own = [
            module
            for name, module in list(sys.modules.items())
            if isinstance(module, ModuleType) and is_users(module) and module.__name__ == name and name not in already
        ]
        for module in own:
            cloudpickle.register_pickle_by_value(module)
        try:
            return _dumps(thing)
        except Exception:  # a module may hold a lock or an open file; a worker on this machine can import it instead
            pass
        finally:
            for module in own:
                cloudpickle.unregister_pickle_by_value(module)
        return _dumps(thing)


def _dumps(thing: Any) -> bytes:
    with io.BytesIO() as file:
        _Pickler(file).dump(thing)
        return file.getvalue()


def _reduce_code(code: CodeType) -> tuple[Any, ...]:
    linecache.checkcache(code.co_filename)
    return _restore_code, (marshal.dumps(code), linecache.getlines(code.co_filename))


def _restore_code(marshalled: bytes, lines: list[str]) -> CodeType:
    code: CodeType = marshal.loads(marshalled)
    if lines:
        linecache.cache[code.co_filename] = (0, None, lines, code.co_filename)  # with no date, it is never read again
    return code


class _Pickler(cloudpickle.Pickler):
    """Keeps the name of the code's file, which cloudpickle drops, and its lines, which a worker may not have."""

    dispatch_table: ClassVar = ChainMap({CodeType: _reduce_code}, cloudpickle.Pickler.dispatch_table)

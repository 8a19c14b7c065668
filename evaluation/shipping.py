"""Sending a job to another process or machine, together with the user's own code."""

import site
import sys
import sysconfig
import threading
from types import ModuleType
from typing import Any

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
            return bytes(cloudpickle.dumps(thing))
        except Exception:  # a module may hold a lock or an open file; a worker on this machine can import it instead
            pass
        finally:
            for module in own:
                cloudpickle.unregister_pickle_by_value(module)
        return bytes(cloudpickle.dumps(thing))

"""Loading the libraries that every hook needs, without what they load and no hook uses.

msgspec, pathlib and hashlib bring in schemas, URLs, OpenSSL and more, which is about a fifth of a
capture's time. While the hook's modules load, each of those has a stand-in that imports the real
module when something is first asked of it. Whatever is imported afterwards gets the real ones.
"""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from types import ModuleType
from typing import Any


class _StandIn(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):  # The import system asks whether it is a package.
            raise AttributeError(name)
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]
        return getattr(import_module(self.__name__), name)


@contextmanager
def deferred() -> Iterator[None]:
    """Modules that are loaded already are left alone."""
    modules: dict[str, Any] = {
        "msgspec.inspect": _StandIn("msgspec.inspect"),
        "msgspec._json_schema": _calling("msgspec._json_schema", "schema", "schema_components"),
        "urllib.parse": _calling("urllib.parse", "quote_from_bytes"),
        "hashlib": _hashlib(),
        "platform": _platform(),
        "shutil": _StandIn("shutil"),
        "subprocess": _StandIn("subprocess"),
    }
    if "msgspec" not in sys.modules:  # It would bring `inspect`, `ast` and `dis`, and is optional.
        modules["typing_extensions"] = None
    placed = {name: module for name, module in modules.items() if name not in sys.modules}
    sys.modules.update(placed)
    try:
        yield
    finally:
        for name, module in placed.items():
            if name in sys.modules and sys.modules[name] is module:
                del sys.modules[name]


def _calling(name: str, *functions: str) -> ModuleType:
    """A stand-in from which these functions can be imported without loading the module."""

    def forwarding(function: str) -> Callable[..., Any]:
        return lambda *given, **named: module.__getattr__(function)(*given, **named)

    module = _StandIn(name)
    vars(module).update({function: forwarding(function) for function in functions})
    return module


def _hashlib() -> ModuleType:
    """Python's own SHA-256 is slower than OpenSSL's, but a hook hashes only a few kilobytes."""
    module = _StandIn("hashlib")
    with suppress(ImportError):  # A build may leave it out.
        own = import_module("_sha2" if sys.version_info >= (3, 12) else "_sha256")
        vars(module)["sha256"] = own.sha256
    return module


def _platform() -> ModuleType:
    """`uuid` asks it for the system's name."""
    module = _StandIn("platform")
    if sys.platform == "linux":
        vars(module)["system"] = lambda: os.uname().sysname
    return module

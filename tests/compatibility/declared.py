"""The part of the public surface that is declared. Each function yields (item, traits)."""

import inspect
import json
import re
import subprocess
import sys
import tomllib
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import msgspec

import palacelog
from palacelog.commands.app import build_app

# The guard's only internal imports. When one of them moves, change its line and nothing else.
from palacelog.settings import Settings
from palacelog.worker.routes import ROUTES

_PROTOCOLS = {"__enter__", "__exit__", "__getitem__", "__contains__", "__iter__", "__len__"}
_NO_DEFAULT = inspect.Parameter.empty


def _need(is_required, default=_NO_DEFAULT):
    if is_required:
        return {"required"}
    is_simple = default is None or isinstance(default, bool | int | float | str)
    return {"optional", f"default={json.dumps(default)}"} if is_simple else {"optional"}


def python(palace):
    public = {name: getattr(palacelog, name) for name in palacelog.__all__}
    classes = {name: value for name, value in public.items() if isinstance(value, type)}
    instances = {"Palace": palace, "KnowledgeGraph": palace.graph, "Hits": palacelog.Hits()}
    for name, value in public.items():
        if name not in classes:
            yield from _member(f"python {name}", value)
            continue
        bases = [
            base.__name__
            for base in value.__mro__[1:-1]
            if base in classes.values() or base.__module__ == "builtins"
        ]
        yield f"python {name}", {f"base={base}" for base in bases}
        # Only palacelog makes a result, so a field that it gains is no new required parameter.
        if name in instances:
            yield from _parameters(f"python {name}", value)
        yield from _members(f"python {name}", value, instances.get(name))
    yield from _members("python Palace.worker", type(palace.worker), None)


def _members(owner, kind, instance):
    ours = [base for base in kind.__mro__ if base.__module__.startswith("palacelog")]
    names = {name for base in ours for name in vars(base)} | set(getattr(instance, "__dict__", ()))
    for name in names:
        if not name.startswith("_") or name in _PROTOCOLS:
            yield from _member(f"{owner}.{name}", getattr(kind, name, None))


def _member(name, value):
    if not inspect.isroutine(value) or not callable(value):
        yield name, {"attribute"}
        return
    yield name, {"callable"}
    if not name.endswith("__"):
        yield from _parameters(name, value)


def _parameters(owner, function):
    given = [one for one in inspect.signature(function).parameters.values() if one.name != "self"]
    for position, parameter in enumerate(given, 1):
        name, kind = parameter.name, parameter.kind
        if kind is parameter.VAR_POSITIONAL:
            name, traits = "*", {f"position={position}"}
        elif kind is parameter.VAR_KEYWORD:
            name, traits = "**", set()
        else:
            traits = _need(parameter.default is _NO_DEFAULT, parameter.default)
            if kind is not parameter.KEYWORD_ONLY:
                traits.add(f"position={position}")
            if kind is not parameter.POSITIONAL_ONLY:
                traits.add("keyword")
        yield f"{owner} ({name})", traits


def commands(command=None, name="cli palacelog"):
    command = command or build_app()
    yield name, set()
    position = 0
    for parameter in command.params:
        default = _NO_DEFAULT if parameter.default is None else parameter.default
        traits = _need(parameter.required, default)
        if parameter.multiple or parameter.nargs == -1:
            traits.add("repeatable")
        if re.fullmatch(r"[a-z-]+(\|[a-z-]+)+", parameter.metavar or ""):
            traits |= {f"choice={choice}" for choice in parameter.metavar.split("|")}
        if parameter.param_type_name == "argument":
            position += 1
            yield f"{name} (argument {position})", traits
            continue
        for flag in (*parameter.opts, *parameter.secondary_opts):
            yield f"{name} ({flag})", traits | {"switch" if parameter.is_flag else "takes a value"}
    for word, subcommand in getattr(command, "commands", {}).items():
        yield from commands(subcommand, f"{name} {word}")


def properties(owner, schema, definitions=None):
    """The properties of a JSON schema as parameters, and those of the objects in its lists."""
    yield owner, set()
    for name, field in schema.get("properties", {}).items():
        traits = _need(name in schema.get("required", ()), field.get("default", _NO_DEFAULT))
        traits |= {f"choice={choice}" for choice in field.get("enum", ())}
        types = (option.get("type") for option in field.get("anyOf", [field]))
        yield f"{owner} ({name})", traits | {f"type={kind}" for kind in types if kind}
        if reference := field.get("items", field).get("$ref"):
            nested = definitions[reference.rpartition("/")[2]]
            yield from properties(f"{owner} {name}", nested, definitions)


def settings():
    definitions = msgspec.json.schema(Settings)["$defs"]
    yield from properties("settings", definitions[Settings.__name__], definitions)


def variables():
    """A name counts where it is a whole string, and not where a message only mentions it."""
    for path in Path(palacelog.__file__).parent.rglob("*.py"):
        for name in re.findall(r'"(PALACELOG_[A-Z_]+)"', path.read_text(encoding="utf-8")):
            yield f"variable {name}", set()


def routes():
    for route, function in ROUTES.items():
        yield f"http {route}", set()
        _palace, *parameters = inspect.signature(function).parameters.values()
        for parameter in parameters:
            traits = _need(parameter.default is _NO_DEFAULT, parameter.default)
            yield f"http {route} ({parameter.name})", traits


def entry_points():
    """Installed scripts and the settings of hosts name these, and outlive an upgrade."""
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text("utf-8"))
    for script, target in project["project"]["scripts"].items():
        if _is_callable(target):
            yield f"entry {script}", set()
    for target in ("palacelog.commands._main:main", "palacelog.hooks._main:main"):
        if _is_callable(target):
            yield f"entry {target}", set()
    for package in ("palacelog", "palacelog.hooks", "palacelog.mcp", "palacelog.worker"):
        if find_spec(f"{package}.__main__"):
            yield f"entry python -m {package}", set()
    for package in ("palacelog.hooks", "palacelog.mcp"):
        usage = subprocess.check_output([sys.executable, "-m", package, "--help"], input=b"")
        for flag in re.findall(r"--[a-z-]+", usage.decode()):
            yield f"entry python -m {package} ({flag})", set()


def _is_callable(target):
    module, _, name = target.partition(":")
    return callable(getattr(import_module(module), name, None))

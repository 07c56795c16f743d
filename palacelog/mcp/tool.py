"""What a tool is: what it is given, its parameters' schema, and what it returns."""

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from enum import Enum
from types import NoneType
from typing import Any, NamedTuple, NewType, get_args

import msgspec

from palacelog.errors import UsageError, suggestion
from palacelog.palace.facade import Palace
from palacelog.text.names import MEMPALACE_ID

Json = dict[str, Any] | list[dict[str, Any]]
Id = NewType("Id", str)

UNLISTED = "Accepted, and left out of the listing"
"""The description of an argument that only another tool's prompts pass."""

_REQUIRED = inspect.Parameter.empty
_OF_THE_HOST = "wait_for_previous"  # Gemini CLI adds it to every tool's arguments.
# MemPalace's other names for an argument, where a tool has no argument of that name.
_OTHER_NAMES = {"content": "entry", "source_drawer_id": "source_closet"}
_SHOWN_DIGITS = 8  # The length of an id as results show it.
_ID = re.compile(rf"""{MEMPALACE_ID}|[^\s,#"'\[\]]+""")


class Call(NamedTuple):
    palace: Palace
    notices: list[str]
    """What is added here is shown with the result."""
    protocol: str
    """How to use the tools that this client has."""


class Text(NamedTuple):
    """Recalled text, which is shown inside the frame. A page ends between blocks where it can."""

    blocks: list[str]
    advice: str = ""
    """The server's own words, which follow the frame."""


class Recalled(NamedTuple):
    """JSON that holds recalled text."""

    data: dict[str, Any]


Answer = Json | Text | Recalled


class Effect(Enum):
    READS = "reads"
    ADDS = "adds"
    RETIRES = "hides or ends something"


class Tool(NamedTuple):
    """A function's name, docstring and annotated parameters are all that a client sees of it."""

    function: Callable[..., Answer]
    effect: Effect = Effect.READS
    core: bool = False
    mempalace: bool | Callable[..., Answer] = False
    """Whether MemPalace has it, or the function that has MemPalace's arguments and keys."""
    short: bool = False
    """True when a reading tool's result always fits one page."""
    native: bool = True
    """False for a tool that only the `mempalace` set has."""


class Parameter(NamedTuple):
    name: str
    type: Any
    description: str
    default: Any

    @property
    def is_required(self) -> bool:
        return self.default is _REQUIRED

    @property
    def is_listed(self) -> bool:
        return self.description != UNLISTED

    def schema(self) -> dict[str, Any]:
        """One plain type, since some hosts refuse unions. `read` accepts more forms than this."""
        schema = msgspec.json.schema(self.type)
        if "enum" in schema:
            schema["type"] = "string"
        if self.description:
            schema["description"] = self.description
        if self.default and not self.is_required:
            schema["default"] = self.default
        return schema

    def read(self, value: object) -> object:
        if self.type == list[Id]:
            given = value if isinstance(value, list) else [value]
            value = [id for item in given for id in self._ids(item)]
        elif self.type is Id:
            value = " ".join(self._ids(value))
        elif self.type == list[str] and isinstance(value, str):
            value = [value]
        elif self.type is str and type(value) in (int, float):
            value = str(value)
        try:
            return msgspec.convert(value, self.type, strict=False)
        except msgspec.ValidationError:
            schema = self.schema()
            wanted = " or ".join(schema.get("enum", ())) or f"of the type {schema['type']}"
            raise UsageError(f"{self.name} must be {wanted}, not {value!r:.80}") from None

    def _ids(self, value: object) -> list[str]:
        if type(value) is int:  # An id that is all digits has lost its leading zeros.
            return [str(value).zfill(_SHOWN_DIGITS)]
        if isinstance(value, str):
            return _ID.findall(value)
        raise UsageError(f"{self.name} holds {value!r:.80}; write an id as a string")


def parameters_of(function: Callable[..., object]) -> list[Parameter]:
    """The parameters after the first. Each has a type, or `Annotated[type, "description"]`."""
    parameters = []
    for declared in list(inspect.signature(function).parameters.values())[1:]:
        kind, description = declared.annotation, ""
        if hasattr(kind, "__metadata__"):
            kind, description = get_args(kind)
        if NoneType in get_args(kind):
            kind = get_args(kind)[0]
        parameters.append(Parameter(declared.name, kind, description, declared.default))
    return parameters


def schema_of(parameters: Sequence[Parameter]) -> dict[str, Any]:
    schema = {
        "type": "object",
        "properties": {each.name: each.schema() for each in parameters if each.is_listed},
    }
    required = [parameter.name for parameter in parameters if parameter.is_required]
    return {**schema, "required": required} if required else schema


def parse_arguments(parameters: Sequence[Parameter], given: Mapping[str, object]) -> dict[str, Any]:
    """Check and convert arguments. Null and "" count as left out, as models use them for that."""
    known = {parameter.name: parameter for parameter in parameters}
    arguments = {}
    for name, value in given.items():
        if value is None or value == "" or name == _OF_THE_HOST:
            continue
        parameter = known.get(name) or known.get(_OTHER_NAMES.get(name, ""))
        if parameter is None:
            raise UsageError(f"there is no argument {name[:80]!r}.{suggestion(name, known)}")
        if parameter.name == name or not given.get(parameter.name):
            arguments[parameter.name] = parameter.read(value)
    if missing := [
        name for name, parameter in known.items() if parameter.is_required and name not in arguments
    ]:
        raise UsageError(f"{' and '.join(missing)} must be given")
    return arguments

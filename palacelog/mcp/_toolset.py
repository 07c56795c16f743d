"""The tools that one client is offered, and the calling of them."""

import logging
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from palacelog._errors import PalaceError, UsageError, suggestion
from palacelog._text.titles import clipped
from palacelog.mcp._arguments import Parameter, parameters_of, parsed
from palacelog.mcp._endpoint import Offer
from palacelog.mcp._notices import collected
from palacelog.mcp._paging import encoded
from palacelog.mcp._protocol import instructions, protocol
from palacelog.mcp._rendering import rendered
from palacelog.mcp._table import TOOLS
from palacelog.mcp._tool import Answer, Call, Effect, Tool
from palacelog.palace._palace import Palace

_log = logging.getLogger("palacelog.mcp")

_PAGE = Parameter("page", int, "", None)
_LONGEST_CALL = 1500
_LONGEST_ERROR = 1000


class Offered(NamedTuple):
    name: str
    description: str
    parameters: list[Parameter]
    effect: Effect
    function: Callable[..., Answer]

    def usage(self) -> str:
        names = (one.name + "?" * (not one.is_required) for one in self.parameters)
        return f"Usage: {self.name}({', '.join(names)})"

    def call_for(self, arguments: Mapping[str, Any], page: int) -> str:
        call = f"{self.name}({encoded({**arguments, 'page': page})})"
        return call if len(call) <= _LONGEST_CALL else f'the same call with "page":{page}'


class Result(NamedTuple):
    texts: list[str]
    is_error: bool = False


class Toolset:
    def __init__(self, offer: Offer) -> None:
        chosen = {
            tool.function.__name__: _offered(tool, offer) for tool in TOOLS if _is_in(tool, offer)
        }
        names = {name: tool.name for name, tool in chosen.items()}
        self.tools = {tool.name: tool for tool in chosen.values()}
        self.instructions = instructions(names)
        self._protocol = protocol(names)
        self._offer = offer

    def call(self, palace: Callable[[], Palace], name: str, given: Mapping[str, object]) -> Result:
        """This blocks. Every failure is a result, since a model can act on nothing else."""
        if (tool := self.tools.get(name)) is None:
            return Result([self._unknown(name)], is_error=True)
        with collected() as notices:
            try:
                arguments = parsed(tool.parameters, given)
                page = arguments.pop("page", 1)
                answer = tool.function(Call(palace(), notices, self._protocol), **arguments)
                return Result(
                    rendered(answer, notices, page, lambda n: tool.call_for(arguments, n))
                )
            except UsageError as error:
                lines = [str(error), tool.usage()]
            except (PalaceError, OSError) as error:
                lines = [str(error)]
            except Exception as error:  # noqa: BLE001 - the client is told.
                _log.exception("The tool %s failed", name)
                lines = [f"palacelog failed with {type(error).__name__}; its log has more."]
        lines += [f"Notice: {notice}" for notice in dict.fromkeys(notices)]
        text = "\n".join(clipped(line, _LONGEST_ERROR) for line in lines)
        return Result([f"Error: {text}"], is_error=True)

    def _unknown(self, name: str) -> str:
        if name in Toolset(self._offer._replace(read_only=False)).tools:
            return f"Error: {name} writes, and this server is read-only."
        hint = suggestion(name[:80], self.tools)
        return f"Error: there is no tool {name[:80]!r}.{hint} There are: {', '.join(self.tools)}."


def _is_in(tool: Tool, offer: Offer) -> bool:
    if offer.read_only and tool.effect is not Effect.READS:
        return False
    return bool({"all": True, "core": tool.core, "mempalace": tool.mempalace}[offer.tools])


def _offered(tool: Tool, offer: Offer) -> Offered:
    name, function = tool.function.__name__, tool.function
    if offer.tools == "mempalace":
        name = f"mempalace_{name}"
        function = tool.mempalace if callable(tool.mempalace) else function
    parameters = parameters_of(function)
    if tool.effect is Effect.READS and not tool.short:
        parameters.append(_PAGE)
    description = " ".join((function.__doc__ or "").split())
    return Offered(name, description, parameters, tool.effect, function)

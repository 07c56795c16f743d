import inspect
import json

import pytest

from palacelog import Hits, Palace
from palacelog.commands.app import build_app
from palacelog.mcp.endpoint import Offer
from palacelog.mcp.tool import parameters_of, parse_arguments
from palacelog.mcp.toolset import Toolset
from palacelog.services.requests import SEARCH_ARGUMENTS
from palacelog.worker.routes import ROUTES

ROUTE = ROUTES["GET /api/search"]
DEFAULTS = {name: argument.default for name, argument in SEARCH_ARGUMENTS.items()}


def sample(argument):
    return {str: f"a-{argument.name}", list[str]: [f"a-{argument.name}"], int: 7, bool: True}[
        argument.type
    ]


@pytest.fixture
def searches(monkeypatch):
    """The arguments of each call of `Palace.search`, which must fit its signature."""
    calls, signature = [], inspect.signature(Palace.search)

    def search(*positional, **named):
        _, *given = signature.bind(*positional, **named).arguments.items()
        calls.append(dict(given))
        return Hits()

    monkeypatch.setattr(Palace, "search", search)
    return calls


def test_the_python_method_has_the_same_arguments_and_defaults():
    parameters = inspect.signature(Palace.search).parameters
    shared = parameters.keys() - {"self", "now"}  # Only a program sets the clock.

    assert {name: parameters[name].default for name in shared} == DEFAULTS


def test_the_command_passes_on_every_argument(cli, searches):
    words = ["a-query"]
    for name, argument in SEARCH_ARGUMENTS.items():
        flag, value = f"--{name.replace('_', '-')}", sample(argument)
        if argument.type is bool:
            words.append(flag)
        elif name != "query":
            words += [flag, value[0] if argument.is_repeatable else value]

    assert json.loads(cli("search", *words, "--json").out) == []
    assert searches == [{name: sample(argument) for name, argument in SEARCH_ARGUMENTS.items()}]


def test_the_tool_passes_on_every_argument(palace, searches):
    given = {
        name: sample(argument)[0] if argument.is_repeatable else sample(argument)
        for name, argument in SEARCH_ARGUMENTS.items()
    }

    assert not Toolset(Offer()).call(lambda: palace, "search", given).is_error
    assert searches == [given]


def test_the_route_passes_on_every_argument(palace, searches):
    given = {name: sample(argument) for name, argument in SEARCH_ARGUMENTS.items()}

    ROUTE(palace, **parse_arguments(parameters_of(ROUTE), given))

    assert searches == [given]


def test_the_command_shows_five_hits_and_the_others_ten():
    command = build_app(["search"]).commands["search"]
    tool = Toolset(Offer()).tools["search"]
    limits = [
        next(parameter.default for parameter in parameters if parameter.name == "limit")
        for parameters in (command.params, tool.parameters, parameters_of(ROUTE))
    ]

    assert limits == [5, 10, 10]


@pytest.mark.parametrize("given", [{"hall": "facts"}, {"known_at": "1"}, {"rerank": True}])
def test_the_tool_refuses_what_it_cannot_apply_without_a_query(palace, given):
    result = Toolset(Offer()).call(lambda: palace, "search", given)

    assert result.is_error
    assert f"{next(iter(given))} needs a query" in result.texts[0]

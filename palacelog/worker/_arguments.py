"""A request as the arguments of a function."""

from collections.abc import Sequence
from typing import Any

import msgspec
from starlette.requests import Request

from palacelog._errors import UsageError
from palacelog.mcp._arguments import Parameter, parsed


async def arguments(request: Request, parameters: Sequence[Parameter]) -> dict[str, Any]:
    """From the path, the query, and a JSON object in the body."""
    query, given = request.query_params, {}
    lists = {one.name for one in parameters if one.type == list[str]}
    for name in set(query) - {"token"}:
        values = [value for value in query.getlist(name) if value]
        if len(values) > 1 and name not in lists:
            raise UsageError(f"{name[:80]} is given twice")
        given[name] = values if name in lists else query[name]
    if (body := await request.body()).strip():
        try:
            given |= msgspec.json.decode(body, type=dict[str, Any])
        except (ValueError, RecursionError) as error:
            raise UsageError(f"the body is not a JSON object in UTF-8: {error}") from None
    return parsed(parameters, given | request.path_params)

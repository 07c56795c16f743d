"""Which tools a client is offered, and how it reaches them over HTTP."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from palacelog._errors import UsageError, suggestion
from palacelog._layout import Layout
from palacelog.palace._worker.link import HOST

SETS = ("all", "core", "mempalace")
ROUTE = "/mcp"


class Offer(NamedTuple):
    tools: str = "all"
    read_only: bool = False

    @classmethod
    def checked(cls, tools: str, read_only: bool) -> "Offer":
        if tools not in SETS:
            raise UsageError(
                f"there is no set of tools {tools[:80]!r}; choose from {', '.join(SETS)}."
                + suggestion(tools, SETS)
            )
        return cls(tools, read_only)

    @classmethod
    def of_query(cls, query: Mapping[str, str]) -> "Offer":
        """A misspelt `read_only` is refused, since it would otherwise allow writing."""
        read_only = query.get("read_only", "false")
        if set(query) - set(cls._fields) or read_only not in ("true", "false"):
            raise UsageError("the address takes only tools=SET and read_only=true or false")
        return cls.checked(query.get("tools", "all"), read_only == "true")

    def url(self, port: int) -> str:
        query = [f"tools={self.tools}"] * (self.tools != "all") + [
            "read_only=true"
        ] * self.read_only
        return f"http://{HOST}:{port}{ROUTE}?{'&'.join(query)}".removesuffix("?")


def token_file(palace: Path) -> Path:
    return Layout(palace).state / "token"

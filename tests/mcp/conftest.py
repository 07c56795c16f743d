import subprocess
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import pytest

from tests.mcp.clients import environment, over_http, over_stdio
from tests.support import PALACELOG, lines, run, write

_SAID = (
    ("2026-03-01T09:00:00Z", "Which queue do we use?", "RabbitMQ, since the spring."),
    ("2026-03-02T09:00:00Z", "Notes follow.\nWhy GraphQL?", "Mobile screens overfetched."),
    ("2026-03-03T09:00:00Z", "When is the queue drained?", "Nightly."),
)


@pytest.fixture(scope="session")
def shared(tmp_path_factory, tiny):
    """The environment of one palace, with a worker, that tests add to under names of their own."""
    home = tmp_path_factory.mktemp("shared")
    env = environment(home, tiny) | {"PALACELOG_WORKER": "on"}
    chat = (
        {"session": "s1", "id": f"{role}{time}", "role": role, "time": time, "text": text}
        for time, *texts in _SAID
        for role, text in zip(("user", "assistant"), texts, strict=True)
    )
    write(home, {"chat.jsonl": lines(chat)})
    mine = ["mine", home / "chat.jsonl", "--mode", "convos", "--wing", "orchard", "--room", "api"]
    try:
        subprocess.run([*PALACELOG, *mine], env=env, check=True, capture_output=True)
        yield env
    finally:
        run("worker", "stop", env=env)


@pytest.fixture(scope="session")
def endpoint(shared):
    """The URL and the token that `palacelog mcp --http` points at."""
    url, where = run("mcp", "--http", env=shared).out.splitlines()
    return url.removeprefix("URL: "), Path(where.partition(" in ")[2]).read_text()


@pytest.fixture(scope="session")
def connect(shared, endpoint):
    """A client of the shared palace, which stays open."""
    with ExitStack() as stack:

        @cache
        def connect(transport, tools):
            if transport == "stdio":
                return stack.enter_context(over_stdio(shared, "--tools", tools))
            return stack.enter_context(over_http(f"{endpoint[0]}?tools={tools}", endpoint[1]))

        yield connect


@pytest.fixture
def server(connect):
    return connect("stdio", "all")


@pytest.fixture
def classic(connect):
    return connect("stdio", "mempalace")

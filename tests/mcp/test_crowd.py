import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

from tests.hook_support import HOOK
from tests.support import many_messages, run


def test_servers_hooks_and_a_mine_write_at_once(connect, shared, tmp_path):
    def save(way):
        transport, tools = way
        tool = "mempalace_add_drawer" if tools == "mempalace" else "add_drawer"
        for number in range(10):
            servers[way].json(
                tool, wing="throng", room="saved", content=f"{transport} {tools} {number}"
            )

    def prompt(number):
        said = {"hook_event_name": "UserPromptSubmit", "prompt": f"Prompt {number}"}
        stdin = json.dumps(said | {"session_id": f"throng{number}", "cwd": "/gone/throng"})
        command = [*HOOK, "claude-code"]
        subprocess.run(command, input=stdin.encode(), env=shared, capture_output=True, check=True)

    ways = [("stdio", "all"), ("stdio", "core"), ("stdio", "mempalace"), ("http", "all")]
    servers = {way: connect(*way) for way in ways}
    chat = many_messages(tmp_path, 10, start=900)
    with ThreadPoolExecutor(7) as pool:
        writing = [pool.map(save, servers), pool.map(prompt, range(3))]
        assert run("mine", chat, "--mode", "convos", "--wing", "throng", env=shared).code == 0
        for results in writing:
            list(results)

    assert sum(servers[ways[0]].json("list_rooms", wing="throng")["rooms"].values()) == 40 + 3 + 10

import itertools
from datetime import UTC, datetime, timedelta

import pytest

from tests.support import lines


class Day:
    """One session of Claude Code in the project kiln, which `mine` writes and files."""

    def __init__(self, palace, folder, number, branch):
        self.id, self.branch = f"session-{number}", branch
        self._palace, self._path = palace, folder / f"{self.id}.jsonl"
        self._start, self._lines = datetime(2026, 3, 1, 9, tzinfo=UTC) + timedelta(days=number), []

    def turn(self, prompt, reply, *files, commit=None, todo=None, fails=None, run=None):
        self._say("user", {"type": "text", "text": prompt})
        for file in files:
            self._tool("Edit", {"file_path": f"/gone/kiln/{file}"})
        if todo:
            steps = [{"content": step, "status": status} for step, status in todo.items()]
            self._tool("TodoWrite", {"todos": steps})
        if commit:
            self._tool("Bash", {"command": f"git commit -am '{commit}'"}, f"[x 1a2b3c4] {commit}")
        if run:
            self._tool("Bash", {"command": run})
        if fails:
            self._tool("Bash", {"command": fails}, "Exit code 1", is_error=True)
        if reply:
            self._say("assistant", {"type": "text", "text": reply})
        return self

    def record(self, **fields):
        self._lines.append({"sessionId": self.id, **fields})
        return self

    def recap(self, text):
        return self.record(type="system", subtype="away_summary", content=text, **self._place())

    def mine(self):
        self._path.write_text(lines(self._lines), encoding="utf-8")
        self._palace.mine(self._path, mode="convos", wing="kiln")
        return self

    @property
    def summary(self):
        return next(s for s in self._palace.sessions("kiln", 100) if s.session == self.id)

    def _tool(self, name, given, output="ok", *, is_error=False):
        id = f"toolu_{self.id}_{len(self._lines)}"
        self._say("assistant", {"type": "tool_use", "id": id, "name": name, "input": given})
        result = {"type": "tool_result", "tool_use_id": id, "content": output}
        self._say("user", result | {"is_error": is_error})

    def _say(self, role, block):
        self.record(type=role, message={"role": role, "content": [block]}, **self._place())

    def _place(self):
        time = self._start + timedelta(seconds=len(self._lines))
        uuid = f"{self.id}-{len(self._lines)}"
        where = {"cwd": "/gone/kiln", "gitBranch": self.branch}
        return {"uuid": uuid, "timestamp": time.isoformat(), **where}


@pytest.fixture
def day(palace, tmp_path):
    """Begins the next session, a day after the last."""
    numbers = itertools.count()
    return lambda branch="main": Day(palace, tmp_path, next(numbers), branch)

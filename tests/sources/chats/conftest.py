import json

import pytest

from palacelog.sources.chats.reader import read_chats


@pytest.fixture
def read(tmp_path):
    """Store bytes, text or a JSON value under a name that says nothing, and read it."""

    def read(content, name="chat"):
        if not isinstance(content, str | bytes):
            content = json.dumps(content)
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return list(read_chats(path))

    return read

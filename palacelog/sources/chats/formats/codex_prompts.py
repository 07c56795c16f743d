"""A Codex prompt as it was typed. Hooks and the rollout reader share this, so their turns match."""

import re

_REQUEST = r"(?m)^## My request for Codex:"


def request_in(prompt: str) -> str:
    """Without the open tabs and selections that an editor puts before it."""
    request = re.search(_REQUEST, prompt)
    return prompt[request.end() :].strip() if request else prompt

"""The branch that the user last saw, in a chat whose edits and retries form a tree."""

from collections.abc import Mapping
from datetime import datetime


def current_branch(
    parents: Mapping[str, str | None], times: Mapping[str, datetime | None], leaf: str | None
) -> list[str]:
    """Return the ids from the root to `leaf`, or to the newest leaf when that one is unknown."""
    if leaf not in parents:
        leaf = _newest_leaf(parents, times)
    branch: dict[str, None] = {}
    while leaf is not None and leaf in parents and leaf not in branch:
        branch[leaf] = None
        leaf = parents[leaf]
    return list(reversed(branch))


def _newest_leaf(
    parents: Mapping[str, str | None], times: Mapping[str, datetime | None]
) -> str | None:
    known = {node: time.timestamp() for node, time in times.items() if time}

    def seconds(node: str | None) -> float:
        """A node without a time has that of its nearest ancestor."""
        untimed = []
        while node is not None and node in parents and node not in known:
            untimed.append(node)
            known[node] = 0
            node = parents[node]
        inherited = known.get(node or "", 0)
        known.update(dict.fromkeys(untimed, inherited))
        return inherited

    inner = set(parents.values())
    leaves = [node for node in parents if node not in inner] or list(parents)
    return max(reversed(leaves), key=seconds, default=None)

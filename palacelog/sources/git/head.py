"""The branch that is checked out, read from files. Hooks import this, so it imports little."""

from pathlib import Path


def branch_at(folder: str) -> str | None:
    """The branch that is checked out there. Starting git would take longer than the hook does."""
    if not Path(folder).is_absolute():
        return None
    try:
        places = (place / ".git" for place in (Path(folder), *Path(folder).parents))
        if not (git := next(filter(Path.exists, places), None)):
            return None
        if git.is_file():  # A worktree or a submodule names its own folder.
            git = git.parent / git.read_text("utf-8").removeprefix("gitdir:").strip()
        branch = (git / "HEAD").read_text("utf-8").partition("ref: refs/heads/")[2].strip()
    except (OSError, ValueError):  # The transcript names the branch too.
        return None
    return None if branch in ("", ".invalid") else branch  # Detached, or kept in a reftable.

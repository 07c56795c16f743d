"""The hosts that palacelog can be installed into, by the name that `--ide` takes."""

from collections.abc import Callable

from palacelog.hooks._install.hosts import claude_code, claude_desktop, gemini_cli
from palacelog.hooks._install.launch import Launch
from palacelog.hooks._install.plan import Host

HOSTS: dict[str, Callable[[Launch], Host]] = {
    "claude-code": claude_code.host,
    "gemini-cli": gemini_cli.host,
    "claude-desktop": claude_desktop.host,
}

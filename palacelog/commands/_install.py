"""`install` and `uninstall`."""


def install() -> None:
    """Register the hooks and the MCP server with your assistants.

    Example: palacelog install --ide claude-code
    """
    raise NotImplementedError


def uninstall() -> None:
    """Take out of your assistants' settings what `install` put there. Memories stay.

    Example: palacelog uninstall --ide claude-code
    """
    raise NotImplementedError

"""`init`."""


def init() -> None:
    """Set up your people, your projects, the assistant's identity and your language.

    Example: palacelog init ~/code/orchard
    """

"""`doctor`."""


def doctor() -> None:
    """Check the palace, the worker and the assistants' settings, and say how to fix them.

    Example: palacelog doctor --fix
    """
    raise NotImplementedError

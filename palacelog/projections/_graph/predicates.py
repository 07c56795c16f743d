"""The predicates of which a subject has one value at a time."""

from palacelog._text.names import name_key

_NAMES = """
age assigned_to based_in born_in born_on birthday ceo deadline default_branch due_on employed_by
employer hosted_on job_title lead led_by lives_in located_in managed_by manager married_to name
owned_by owner priority reports_to role spouse state status time_zone timezone title version
works_at works_for
"""
_SINGLE_VALUED = frozenset(map(name_key, _NAMES.split()))


def is_single_valued(predicate: str) -> bool:
    key = name_key(predicate)
    for prefix in ("has-", "is-", "current-"):
        key = key.removeprefix(prefix)
    return key in _SINGLE_VALUED

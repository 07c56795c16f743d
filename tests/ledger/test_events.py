"""Payload types describe themselves, and the rest of the program goes by what they say."""

from typing import Any
from unittest.mock import patch

import pytest
from msgspec import Struct

from palacelog.ledger.drafts.base import Statement
from palacelog.ledger.events import (
    TYPES,
    Code,
    FileText,
    Id,
    Name,
    Payload,
    Text,
    Wing,
    field_types,
    leaf_types,
)
from palacelog.ledger.purge import PurgePlan, Targets
from tests.ledger.samples import add

CLASSIFIED = (Text, FileText, Wing, Name, Id, Code)
NOT_STRINGS = (int, float, bool, type(None), ...)


class Step(Struct, frozen=True):
    tool: Name
    said: Text


class Unclassified(Struct):
    said: str


@pytest.fixture(autouse=True)
def restored_types():
    with patch.dict(TYPES):
        yield


def unclassified(annotation):
    return [leaf for leaf in leaf_types(annotation) if leaf not in (*CLASSIFIED, *NOT_STRINGS)]


def payload_type(annotation):
    class Planned(Payload, frozen=True, kw_only=True):
        TYPE = "plan.made"
        value: annotation

    return Planned


def test_every_string_field_of_every_type_is_classified():
    assert not [
        f"{kind.__name__}.{name}"
        for kind in TYPES.values()
        for name, annotation in field_types(kind).items()
        if unclassified(annotation)
    ]


@pytest.mark.parametrize(
    "annotation",
    [str, str | None, tuple[tuple[Id, str], ...], dict[str, Text], list[Unclassified], list, Any],
)
def test_an_unclassified_string_is_noticed_at_any_depth(annotation):
    assert unclassified(annotation)


def test_a_type_that_names_a_machine_is_local_unless_the_machine_is_incidental():
    for kind in TYPES.values():
        if "machine" in field_types(kind):
            assert ("machine" not in kind.INCIDENTAL) == kind.LOCAL, kind


@pytest.mark.parametrize(
    ("annotation", "value", "is_erased"),
    [
        (Text, "quince", True),
        (str, "quince", True),
        (Text | None, None, False),
        (Name, "quince", False),
        (tuple[Text, ...] | None, ("pear", "quince"), True),
        (tuple[tuple[Id, Text], ...], (("1", "quince"),), True),
        (tuple[tuple[Id, Text], ...], (("quince", "pear"),), False),
        (dict[Name, list[Text]], {"fruit": ["quince"]}, True),
        (tuple[Step, ...], (Step("pear", "quince"),), True),
        (tuple[Step, ...], (Step("quince", "pear"),), False),
    ],
)
def test_a_purge_searches_the_text_of_a_new_type_at_any_depth(ledger, annotation, value, is_erased):
    add(ledger, Statement(payload=payload_type(annotation)(id="1", value=value)))
    plan = PurgePlan(ledger, Targets(finder=lambda text, _: "quince" in text))
    assert bool(plan.erased) == is_erased


@pytest.mark.parametrize(("annotation", "stored"), [(Text, "Use "), (FileText, "Use <private>.")])
def test_the_filter_reads_an_unclosed_tag_by_the_type_of_its_field(ledger, annotation, stored):
    payload = payload_type(annotation)(id="1", value="Use <private>.")
    (event,) = add(ledger, Statement(payload=payload))
    assert event.payload.value == stored


def test_the_wings_of_a_new_type_are_those_in_its_wing_fields():
    payload = payload_type(tuple[tuple[Wing, Name], ...])(id="1", value=(("a", "x"), ("b", "y")))
    assert (payload.named_wings(), payload.about()) == (["a", "b"], "a")

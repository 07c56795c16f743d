"""Drawing facts as Mermaid and as GraphML."""

import re
from collections.abc import Callable, Sequence
from html import escape

from palacelog.ledger.drafts.triples import entity_key
from palacelog.results import Fact

_NOT_PLAIN = re.compile(r"[^\w .,+/-]|(?<![^\W_])_|_(?![^\W_])|(?<=direction) ")
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_EDGE_FIELDS = {
    "predicate": "string",
    "valid_from": "string",
    "valid_to": "string",
    "current": "boolean",
    "confidence": "double",
    "source": "string",
    "derived": "boolean",
    "model_written": "boolean",
    "wing": "string",
}


def mermaid(facts: Sequence[Fact]) -> str:
    """A flowchart. A fact that does not hold now has a dotted arrow."""
    nodes = _Nodes(facts)
    lines = ["flowchart LR", *(f'  {id}["{_label(name)}"]' for id, name in nodes.named)]
    for fact in facts:
        label = fact.predicate
        if fact.valid_from or fact.valid_to:
            label += f", {(fact.valid_from or '')[:10]}..{(fact.valid_to or '')[:10]}"
        arrow = "-->" if fact.current else "-.->"
        start, end = nodes.id(fact.subject), nodes.id(fact.object)
        lines.append(f'  {start} {arrow}|"{_label(label)}"| {end}')
    return "\n".join(lines) + "\n"


def graphml(facts: Sequence[Fact]) -> str:
    nodes = _Nodes(facts)
    lines = [
        '<?xml version="1.0" encoding="UTF-8"?>',
        '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">',
        '  <key id="label" for="node" attr.name="label" attr.type="string"/>',
        *(
            f'  <key id="{name}" for="edge" attr.name="{name}" attr.type="{kind}"/>'
            for name, kind in _EDGE_FIELDS.items()
        ),
        '  <graph edgedefault="directed">',
        *(f'    <node id="{id}">{_data("label", name)}</node>' for id, name in nodes.named),
    ]
    for fact in facts:
        ends = f'source="{nodes.id(fact.subject)}" target="{nodes.id(fact.object)}"'
        data = "".join(_data(name, fact[name]) for name in _EDGE_FIELDS if fact[name] is not None)
        lines.append(f'    <edge id="e{escape(fact.id)}" {ends}>{data}</edge>')
    return "\n".join([*lines, "  </graph>", "</graphml>"]) + "\n"


FORMATS: dict[str, Callable[[Sequence[Fact]], str]] = {"mermaid": mermaid, "graphml": graphml}


class _Nodes:
    """Entities get made-up ids, so that no name is ever syntax."""

    def __init__(self, facts: Sequence[Fact]) -> None:
        self._by_key: dict[str, tuple[str, str]] = {}
        for fact in facts:
            for name in (fact.subject, fact.object):
                self._by_key.setdefault(entity_key(name), (f"n{len(self._by_key)}", name))
        self.named = list(self._by_key.values())

    def id(self, name: str) -> str:
        return self._by_key[entity_key(name)][0]


def _label(text: str) -> str:
    """Mermaid reads HTML, Markdown and directives even within quotes, but not in entity codes."""
    return _NOT_PLAIN.sub(lambda found: f"#{ord(found[0])};", text)


def _data(key: str, value: object) -> str:
    text = str(value).lower() if isinstance(value, bool) else _NOT_XML.sub("\ufffd", str(value))
    # In ASCII, the document is what it declares whatever encoding it is printed in.
    escaped = escape(text).encode("ascii", "xmlcharrefreplace").decode()
    return f'<data key="{key}">{escaped}</data>'

"""Asks a language model, through OpenAI's chat protocol or Anthropic's."""

import json as loose_json
import os
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

import yaml
from msgspec import DecodeError, Struct, json

from palacelog.errors import ModelError
from palacelog.http_client import Refused, Unanswered, key_problem, post

KEY_VARIABLE = "PALACELOG_SUMMARY_KEY"

_ANTHROPIC = "https://api.anthropic.com/"
_OWN_VARIABLES = {_ANTHROPIC: "ANTHROPIC_API_KEY", "https://api.openai.com/": "OPENAI_API_KEY"}
_ABOUT_THE_REQUEST = (400, 413, 422)
_TEMPERATURE = 0.2


class Question(NamedTuple):
    instructions: str
    text: str
    schema: dict[str, Any]
    most_tokens: int


class Answer(NamedTuple):
    text: str
    tokens: int | None
    """Of the question and the answer together, if the server counts them."""


class ChatError(ModelError):
    def __init__(
        self,
        message: str,
        *,
        retry_after: float | None = None,
        may_have_cost: bool = False,
        is_about_the_text: bool = False,
    ) -> None:
        super().__init__(message)
        self.retry_after = retry_after
        self.may_have_cost = may_have_cost
        self.is_about_the_text = is_about_the_text
        """Another text may well be answered."""


class _Block(Struct):
    text: str = ""


class _Message(Struct):
    content: str | list[_Block] | None = None


class _Choice(Struct):
    message: _Message


class _Usage(Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None

    def total(self) -> int | None:
        counts = (self.prompt_tokens, self.completion_tokens, self.input_tokens, self.output_tokens)
        return sum(count for count in counts if count and count > 0) or None


class _Reply(Struct):
    choices: list[_Choice] | None = None
    content: list[_Block] | None = None
    usage: _Usage | None = None


class Chat:
    def __init__(self, setting: str, seconds: float) -> None:
        """`setting` is a URL, a # and a model's name, which the settings have checked."""
        address, _, self.model = setting.partition("#")
        base, mark, query = address.partition("?")
        base = base.rstrip("/")
        self._is_anthropic = f"{base}/".startswith(_ANTHROPIC) or base.endswith("/messages")
        ending = "/messages" if self._is_anthropic else "/chat/completions"
        base += "/v1" if f"{base}/" in _OWN_VARIABLES else ""
        self.url = f"{base.removesuffix(ending)}{ending}{mark}{query}"
        own = [name for start, name in _OWN_VARIABLES.items() if self.url.startswith(start)]
        self.variable = next(
            (name for name in (KEY_VARIABLE, *own) if os.getenv(name)), KEY_VARIABLE
        )
        self._key = os.environ.get(self.variable, "").strip()
        self._needs_key = bool(own)
        self._seconds = seconds
        self._dialect = 0

    def problem(self) -> str | None:
        """What would stop every question, as far as it can be told without asking one."""
        if self._needs_key and not self._key:
            return f"{self.url} needs a key, and {self.variable} is not set"
        return key_problem(self.variable, self._key, self.url)

    def ask(self, question: Question) -> Answer:
        if problem := self.problem():
            raise ChatError(problem)
        try:
            return self._answer(self._post(question))
        except Refused as error:
            cause = self.variable if error.status in (401, 403) else "summary_model"
            is_ours = error.status in _ABOUT_THE_REQUEST
            advice = f"; check {cause}{' and summary_input_tokens' * is_ours}"
            raise ChatError(
                f"{self.url} {error}{advice * (error.status < 500 and error.status != 429)}",
                retry_after=error.retry_after,
                is_about_the_text=is_ours,
            ) from None
        except Unanswered as error:
            raise ChatError(f"{self.url} {error}", may_have_cost=error.may_have_arrived) from None

    def _post(self, question: Question) -> bytes:
        """Servers differ in the fields that they refuse, so the form that works is remembered."""
        bodies = self._bodies(question)
        *earlier, last = sorted(range(len(bodies)), key=lambda one: one != self._dialect)

        def attempt(dialect: int) -> bytes:
            reply = post(self.url, json.encode(bodies[dialect]), self._headers(), self._seconds)
            self._dialect = dialect
            return reply

        for dialect in earlier:
            try:
                return attempt(dialect)
            except Refused as error:
                if error.status not in _ABOUT_THE_REQUEST:
                    raise
        return attempt(last)

    def _bodies(self, question: Question) -> list[dict[str, Any]]:
        asked = {"role": "user", "content": question.text}
        limit = {"max_tokens": question.most_tokens}
        if self._is_anthropic:
            system = question.instructions
            return [{"model": self.model, "system": system, "messages": [asked], **limit}]
        told = {"role": "system", "content": question.instructions}
        plain = {"model": self.model, "messages": [told, asked]}
        schema = {"name": "summary", "schema": question.schema}
        shaped = {**plain, "response_format": {"type": "json_schema", "json_schema": schema}}
        return [
            {**shaped, **limit, "temperature": _TEMPERATURE},
            {**shaped, "max_completion_tokens": question.most_tokens},
            {**plain, **limit},
        ]

    def _headers(self) -> dict[str, str]:
        if not self._is_anthropic:
            return {"Authorization": f"Bearer {self._key}"} if self._key else {}
        return {"anthropic-version": "2023-06-01"} | ({"x-api-key": self._key} if self._key else {})

    def _answer(self, body: bytes) -> Answer:
        try:
            reply = json.decode(body.decode(errors="replace"), type=_Reply)
        except DecodeError:
            reply = _Reply()
        if not reply.choices and reply.content is None:
            raise ChatError(f"{self.url} did not answer as a chat endpoint", may_have_cost=True)
        content = (reply.choices[0].message.content if reply.choices else reply.content) or ""
        text = content if isinstance(content, str) else "".join(one.text for one in content)
        return Answer(text, reply.usage.total() if reply.usage else None)


# Getting a JSON object out of what a small model writes.

_THINKING = re.compile(r"<think(?:ing)?>.*?(?:</think(?:ing)?>|\Z)", re.DOTALL)
_TOKEN = re.compile(r""""(?:[^"\\]|\\.)*+"?|(?<!\w)'(?:[^'\\\n]|\\.)*+'|//[^\n]*|.""", re.DOTALL)
_CLOSERS = {"{": "}", "[": "]"}
_LONGEST = 100_000
_STARTS_TRIED = 8
_DEEPEST = 50
_MOST_YAML_BRACKETS = 100  # PyYAML takes time in the square of their depth.


def objects_in(reply: str) -> Iterator[dict[str, Any]]:
    """Each object in a reply, despite fences, chatter, stray commas and a missing end."""
    text = _THINKING.sub("", reply[:_LONGEST])
    for start in islice(re.finditer(r"\{", text), _STARTS_TRIED):
        if isinstance(found := _parsed(_balanced(text[start.start() :])), dict):
            yield found
    if isinstance(found := _parsed(text.replace("**", "")), dict):  # Lines of `key: value`.
        yield found


def _balanced(text: str) -> str:
    """Up to the bracket that closes the first. A text that was cut off loses its last item."""
    kept: list[str] = []
    closers: list[str] = []
    whole = (0, "")
    for token in _TOKEN.findall(text):
        if token.startswith("//") or (token.isspace() and kept[-1] in ("{", "[", ",")):
            continue
        if token in _CLOSERS:
            closers.append(_CLOSERS[token])
            if len(closers) > _DEEPEST:
                break
        elif token in ("}", "]"):
            if kept[-1] == ",":
                kept.pop()
            token = closers.pop()
            if not closers:
                return "".join([*kept, token])
            whole = (len(kept) + 1, "".join(reversed(closers)))
        elif token == ",":
            whole = (len(kept), "".join(reversed(closers)))
        kept.append(token)
    return "".join(kept[: whole[0]]) + whole[1]


def _parsed(text: str) -> Any:
    try:
        return loose_json.loads(text, strict=False)
    except (ValueError, RecursionError):
        if text.count("[") + text.count("{") > _MOST_YAML_BRACKETS:
            return None
        try:  # YAML takes single quotes and bare words. This loader builds no objects.
            return yaml.load(text, yaml.BaseLoader)
        except (yaml.YAMLError, OverflowError, ValueError, RecursionError):
            return None

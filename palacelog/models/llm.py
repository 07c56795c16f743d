"""Asking a language model through OpenAI's or Anthropic's protocol, and parsing its JSON."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

import json_repair
import yaml
from msgspec import DecodeError, Struct, json

from palacelog.errors import ModelError
from palacelog.http_client import NoAnswerError, StatusError, key_problem, post

KEY_VARIABLE = "PALACELOG_SUMMARY_KEY"

_ANTHROPIC = "https://api.anthropic.com/"
_OWN_VARIABLES = {_ANTHROPIC: "ANTHROPIC_API_KEY", "https://api.openai.com/": "OPENAI_API_KEY"}
_ABOUT_THE_REQUEST = (400, 413, 422)
_TEMPERATURE = 0.2  # A judgement: low, so that a summary stays close to its session.

_THINKING = re.compile(r"<think(?:ing)?>.*?(?:</think(?:ing)?>|\Z)", re.DOTALL)
_END_MARK = "ENDOFREPLY"
# Both parsers are slow on deep nesting. A summary has some thousand characters and 15 brackets.
_MAX_REPLY_CHARACTERS = 100_000
_MAX_BRACKETS = 100


class Question(NamedTuple):
    instructions: str
    text: str
    schema: dict[str, Any]
    max_output_tokens: int


class Answer(NamedTuple):
    text: str
    tokens: int | None
    """Of the question and the answer together, if the server counts them."""
    is_cut: bool = False
    """Whether the model reached `max_output_tokens`, perhaps while it was still reasoning."""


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
        """True when the fault lies with this text, so that another may be answered."""


class _Block(Struct):
    text: str = ""


class _Message(Struct):
    content: str | list[_Block] | None = None


class _Choice(Struct):
    message: _Message
    finish_reason: str | None = None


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
    stop_reason: str | None = None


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
        self._working_form = 0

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
        except StatusError as error:
            cause = self.variable if error.status in (401, 403) else "summary_model"
            is_about_the_text = error.status in _ABOUT_THE_REQUEST
            if is_about_the_text:
                cause += " and summary_input_tokens"
            advice = "" if error.is_temporary else f"; check {cause}"
            raise ChatError(
                f"{self.url} {error}{advice}",
                retry_after=error.retry_after,
                is_about_the_text=is_about_the_text,
            ) from None
        except NoAnswerError as error:
            raise ChatError(f"{self.url} {error}", may_have_cost=error.may_have_arrived) from None

    def cancel(self) -> None:
        """A request ends with its thread, and leaves nothing running."""

    def _post(self, question: Question) -> bytes:
        """Servers differ in the fields that they refuse, so the form that works is remembered."""
        bodies = self._bodies(question)
        *earlier, last = sorted(range(len(bodies)), key=lambda form: form != self._working_form)

        def attempt(form: int) -> bytes:
            reply = post(self.url, json.encode(bodies[form]), self._headers(), self._seconds)
            self._working_form = form
            return reply

        for form in earlier:
            try:
                return attempt(form)
            except StatusError as error:
                if error.status not in _ABOUT_THE_REQUEST:
                    raise
        return attempt(last)

    def _bodies(self, question: Question) -> list[dict[str, Any]]:
        user_message = {"role": "user", "content": question.text}
        limit = {"max_tokens": question.max_output_tokens}
        if self._is_anthropic:
            system = question.instructions
            return [{"model": self.model, "system": system, "messages": [user_message], **limit}]
        system_message = {"role": "system", "content": question.instructions}
        plain = {"model": self.model, "messages": [system_message, user_message]}
        schema = {"name": "summary", "schema": question.schema}
        with_schema = {**plain, "response_format": {"type": "json_schema", "json_schema": schema}}
        return [
            {**with_schema, **limit, "temperature": _TEMPERATURE},
            {**with_schema, "max_completion_tokens": question.max_output_tokens},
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
        text = content if isinstance(content, str) else "".join(block.text for block in content)
        reason = reply.choices[0].finish_reason if reply.choices else reply.stop_reason
        tokens = reply.usage.total() if reply.usage else None
        return Answer(text, tokens, is_cut=reason in ("length", "max_tokens"))


def objects_in(reply: str) -> Iterator[dict[str, Any]]:
    """Each object in a reply, outer ones first, despite chatter, bad syntax and a missing end."""
    text = _THINKING.sub("", reply[:_MAX_REPLY_CHARACTERS])
    if excess := next(islice(re.finditer(r"[{\[]", text), _MAX_BRACKETS, None), None):
        text = text[: excess.start()]
    # json-repair completes a value that was cut off. The mark lands in it, and gives it away.
    with suppress(ValueError, RecursionError):
        yield from _objects(_without_cut_value(json_repair.loads(f"{text} {_END_MARK}")))
    # Some models answer in lines of `key: value`. This loader builds only texts, lists and dicts.
    with suppress(yaml.YAMLError, OverflowError, ValueError, RecursionError):
        if isinstance(lines := yaml.load(text.replace("**", ""), yaml.BaseLoader), dict):
            yield lines


def _without_cut_value(value: Any) -> Any:
    def is_whole(item: Any) -> bool:
        return not (isinstance(item, str) and _END_MARK in item)

    if isinstance(value, dict):
        return {key: _without_cut_value(item) for key, item in value.items() if is_whole(item)}
    if isinstance(value, list):
        return [_without_cut_value(item) for item in value if is_whole(item)]
    return value


def _objects(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _objects(item)

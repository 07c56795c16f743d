"""Telling a prompt that only moves work along from one that asks for new work.

Such a prompt has no subject of its own: each of its words agrees, points back, or names a step
that ends any work. One word outside this vocabulary makes it a request.
"""

import re

_MAX_WORDS = 24  # A judgement: nobody needs more to say "go on".
_MIN_MISTYPED_LENGTH = 4

_AGREES = """
    yes yeah yea yep yup y ok okay k sure right correct fine good great perfect nice cool awesome
    excellent lgtm agreed agree approved approve exactly thanks thank thx ty sounds looks
    sense works worked done
"""
_GOES_ON = """
    continue continuing proceed resume go going carry keep finish complete retry again try do apply
    implement execute start fix address add patch build next rest remaining
"""
_SHIPS = """
    commit commits committed committing push pushed pr prs mr merge ship land amend squash rebase
    stage staged branch submit
"""
_FILLS = """
    a about above after ahead all allow also an and any anything are as at be before between both
    but by can change changes could current did draft each else everything first for from get
    had has have i i'd i'll i'm if in individual into is it it's its just last later latest let
    let's lets like logical looking main make makes master maybe me meaningful message mistyped
    my necessary need needed new now of off oh on once one ones only onto open option options or
    origin our out over pending plan please pls pull raise recent remote request create second
    separate separately should small so sorry split state step steps still suggested suggestion
    that that's the them then these they thing things third this those through to too two until up
    upstream us want way we well what when where will with work would you you're your left put
    recommended recommendation proposed issues items fixes findings b c d ready very much git
"""
_CUES = frozenset(f"{_AGREES} {_GOES_ON} {_SHIPS}".split())
_VOCABULARY = _CUES | frozenset(_FILLS.split())
_OFTEN_MISTYPED = ("commit", "continue", "amend", "proceed", "rebase", "mistyped")
_SHIPPING_COMMAND = r"/(?:[\w-]+:)?(?:git-)?(?:commit|push|pr|ship|land|continue)(?:-[\w-]+)?"
_CHOICE = r"(?:option )?(?:\d{1,2}|[a-d])[.)]?(?:(?:,| and| ?\+)? ?(?:\d{1,2}|[a-d]\b))*"


def only_continues(prompt: str) -> bool:
    """Whether a prompt only says "continue", "yes do it", "commit and push", "do 2" or the like.

    Its turn then belongs to the work before it. An empty prompt does too, since the assistant
    went on by itself.
    """
    said = prompt.strip().lower().replace("’", "'")
    if not said or re.match(rf"{_SHIPPING_COMMAND}(?!\S)", said) or re.fullmatch(_CHOICE, said):
        return True
    if len(said) > _MAX_WORDS * 10 or said.startswith(("/", "what ", "where ", "when ")):
        return False
    words = [_as_meant(word) for word in re.findall(r"[^\W\d]+(?:'\w+)?|\d{3,}", said)]
    return (
        len(words) <= _MAX_WORDS and _VOCABULARY.issuperset(words) and not _CUES.isdisjoint(words)
    )


def _as_meant(word: str) -> str:
    """The cue that a word is one slip away from. Its first letter is taken to be right."""
    if word in _VOCABULARY or len(word) < _MIN_MISTYPED_LENGTH:
        return word
    slips = _less_a_letter(word)
    near = (cue for cue in _OFTEN_MISTYPED if cue[0] == word[0] and slips & _less_a_letter(cue))
    return next(near, word)


def _less_a_letter(word: str) -> set[str]:
    return {word, *(word[:at] + word[at + 1 :] for at in range(len(word)))}

"""What the user and the model say, the same in every host."""

from typing import NamedTuple


class Step(NamedTuple):
    """One answer of the model. `action` is "say", or the method of a host that makes a call."""

    action: str
    arguments: tuple
    fills_context: bool = False
    """The model reports so many tokens with this answer that the host compacts."""


class Turn(NamedTuple):
    prompt: str
    calls: list[Step]
    reply: str

    @property
    def steps(self):
        return [*self.calls, Step("say", (self.reply,))]


MENTIONED = "The quince ripens in a wicker basket."
FILES = {"prices.py": "APPLE = 3\n", "notes.txt": MENTIONED}
BRIEFED = "We decided to keep every price in whole cents."
SEARCHED = "The cider press is serviced by Okonkwo every March."
SUMMARY = "So far the harvest tax was added, and the tests were tried."
FAILING_COMMAND = "python3 -m unittest missing_suite"
PASSING_COMMAND = "python3 prices.py"

EDIT = Turn(
    "Add the harvest tax as @notes.txt describes",
    [Step("write", ("tax.py", "RATE = 7\n")), Step("shell", (FAILING_COMMAND,))],
    "Added the harvest tax of @notes.txt, though its tests cannot be found.",
)
SUBAGENT = Turn(
    "Count the constants in the price list",
    [Step("shell", ("grep -c = prices.py",))],
    "The price list has one constant.",
)
DELEGATE = Turn(
    "Have a helper look over the prices",
    [Step("delegate", (SUBAGENT.prompt,))],
    "The helper found nothing amiss.",
)
SEARCH = Turn(
    "Who looks after the machinery?",
    [Step("search", ("cider press serviced", "workshop"))],
    "The palace names one mechanic.",
)
COMPACT = Turn(
    "Check that the module still loads",
    [Step("shell", (PASSING_COMMAND,), fills_context=True), Step("write", ("ok.txt", "ok\n"))],
    "The module loads without complaint.",
)
RESUME = Turn("What is left for tomorrow?", [], "Only the missing tests are left.")
SECOND = Turn("Good morning, where were we?", [], "We were about to write tests.")

FIRST_SESSION = [EDIT, DELEGATE, SEARCH, COMPACT, RESUME]

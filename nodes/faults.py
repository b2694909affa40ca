"""Faults in the user's flow, data or arguments."""

import difflib
import importlib
import re
from collections.abc import Iterable
from functools import partial
from types import ModuleType

from nodes.messages import joined, message

SHOWN = 12
SAS_NAME_LENGTH = 32
NEAR = 0.75  # one letter in four may be wrong. A name that is further off was not mistyped


class Fault(Exception):
    """Something the user can put right. The message says what is wrong and the way out.

    `option` names the option at fault, so that the message can be given its line in the flow. `row` and `column`
    name a value at fault.
    """

    def __init__(
        self, message: str, option: str | None = None, row: int | None = None, column: str | None = None
    ) -> None:
        super().__init__(message)
        self.option, self.row, self.column = option, row, column


def listed(names: Iterable[object]) -> str:
    """Names for a message, cut short when there are many."""
    every = list(names)
    first = joined(", ", every[:SHOWN])
    return message(t"{first} and {len(every) - SHOWN:,} more") if len(every) > SHOWN else first


def unknown(what: str, name: object, known: Iterable[str]) -> str:
    """A message for a misspelt name, with the nearest known one or else the choices."""
    folded = {choice.casefold(): choice for choice in known}
    typed = str(name).casefold()
    last_word = [word for word in typed.split("_")[-1:] if word in folded]  # "forest", for "random_forest"
    shuffled = [choice for choice in folded if sorted(choice) == sorted(typed)][:1]
    alike = partial(difflib.get_close_matches, typed, folded, n=1)
    nearest = alike(cutoff=0.8) or last_word or shuffled or alike(cutoff=NEAR)
    holding = [choice for choice in folded if len(str(name)) > 2 and typed in choice]
    if guesses := holding[:3] if len(holding) > 1 else nearest or holding:
        return f'unknown {what} "{name}". Did you mean ' + " or ".join(f'"{folded[each]}"' for each in guesses) + "?"
    return f'unknown {what} "{name}".' + (f" Choose from: {listed(folded.values())}." if folded else "")


def find(name: str, known: Iterable[str], what: str = "column", option: str | None = None) -> str:
    """The known name that the user means, in whatever letter case it was typed. A column may have its SAS name."""
    choices = list(known)
    if name in choices:
        return name
    typed = name.strip().casefold()
    alike = [choice for choice in choices if choice.casefold() == typed]
    if not alike and what == "column":
        alike = [choice for choice in choices if sas_name(choice).casefold() == typed]
    if len(alike) != 1:
        raise Fault(unknown(what, name, choices), option)
    return alike[0]


def sas_name(name: str) -> str:
    """What SAS calls a column when it imports a file: `Customer_type` for "Customer type"."""
    return re.sub(r"^(?=\d)|\W", "_", name)[:SAS_NAME_LENGTH]


def require(module: str, extra: str) -> ModuleType:
    """Import a library that comes with one of the optional extras."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise Fault(f'this needs {module}. In the minerflow folder, run: pip install ".[{extra}]"') from error

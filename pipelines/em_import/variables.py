"""Enterprise Miner's names for columns, and ours.

Enterprise Miner adds a column, such as IMP_REP_age, wherever it changes one. Here the column keeps its name. A diagram
does not list its table's columns, so all that is known of them is what the tools above have said.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Self

FLAG = "M_"
BOOKKEEPING = re.compile(r"_\w+_|TI_\w+")  # such as _DATAOBS_, and the 0/1 columns that a model here makes by itself
PREDICTION = r"_|EM_|([PIDFRUVQ]|[EBCI][PL])_{target}"  # how the names of a model's outputs begin


@dataclass
class Variables:
    """What is known of the columns that reach a tool. Names are in capitals."""

    present: set[str] = field(default_factory=set)  # the source's, and those that a node here makes
    absent: set[str] = field(default_factory=set)  # made by code that was not carried over
    unused: set[str] = field(default_factory=set)  # our names for those that are not inputs
    targets: set[str] = field(default_factory=set)  # now or further up
    prefixes: set[str] = field(default_factory=set)  # that the tools above put before a name
    mentioned: set[str] = field(default_factory=set)
    predicted: set[str] = field(default_factory=set)  # the targets of the models above

    @classmethod
    def of(cls, parents: Iterable[Variables]) -> Self:
        """What is known on any of these edges."""
        merged = cls()
        for parent in parents:
            for key, names in vars(parent).items():
                vars(merged)[key].update(names)
        return merged

    def ours(self, name: str) -> str | None:
        """Our name for a column, or None if no such column is made here."""
        upper = name.upper()
        if upper in self.present:
            return name
        if upper in self.absent or BOOKKEEPING.fullmatch(upper) or self._is_prediction(upper):
            return None
        if upper.startswith(FLAG) and "IMP_" in self.prefixes:
            flagged = self.ours(name[len(FLAG) :]) if FLAG in self.prefixes else None
            return flagged and FLAG + flagged
        prefix = next((each for each in self.prefixes if upper.startswith(each)), None)
        return self.ours(name[len(prefix) :]) if prefix else name

    def renamed[Value](self, values: Mapping[str, Value]) -> dict[str, Value]:
        """Settings by variable, under our names. What is said of a column that another has replaced is dropped."""
        latest = {(self.ours(name) or "").upper(): name for name in sorted(self.mentioned, key=len)}
        return {
            ours: value
            for name, value in values.items()
            if (ours := self.ours(name)) and len(name) >= len(latest.get(ours.upper(), name))
        }

    def inputs[Value](self, values: Mapping[str, Value]) -> dict[str, Value]:
        """The same, without the columns that are known not to be inputs."""
        return {name: value for name, value in self.renamed(values).items() if name.upper() not in self.unused}

    def _is_prediction(self, name: str) -> bool:
        return any(re.match(PREDICTION.format(target=re.escape(target)), name) for target in self.predicted)

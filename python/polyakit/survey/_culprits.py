"""Narrows a conflict down to a few facts, and puts them into words."""

from __future__ import annotations

from collections.abc import Callable

from .._names import listing
from ._facts import Fact, by_variable

_MOST_NAMED = 5  # Facts or tables in a message.


def fewest(facts: list[Fact], conflicts: Callable[[list[Fact]], bool]) -> list[Fact]:
    """A set of conflicting facts of which none can be spared, by halving (Junker's QuickXplain, 2004)."""

    def needed(kept: list[Fact], rest: list[Fact]) -> list[Fact]:
        if len(rest) == 1:
            return rest
        first, second = rest[: len(rest) // 2], rest[len(rest) // 2 :]
        if conflicts(kept + first):
            return needed(kept, first)
        second = needed(kept + first, second)
        return second if conflicts(kept + second) else needed(kept + second, first) + second

    culprits = needed([], facts)
    # Most of a table says the same as the remainder of it, which is shorter.
    for variable in by_variable(culprits):
        swapped = [fact for fact in facts if (fact in culprits) != (fact.variable is variable)]
        if swapped and conflicts(swapped):
            culprits = min(culprits, needed([], swapped), key=len)
    return culprits


def describe(facts: list[Fact]) -> str:
    """Names a few facts with their values, or else the tables that many come from."""
    if len(facts) <= _MOST_NAMED:
        return " and ".join(map(str, facts))
    names = [str(table[0]) if len(table) == 1 else name_table(table) for table in by_variable(facts).values()]
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return " and ".join(names[:_MOST_NAMED]) + more


def conflict(names: str, fact: Fact, reach: str) -> str:
    return (
        f"given the others, {fact.name} can be only {reach}, so no weights on this sample meet all of {names}"
    )


def name_table(table: list[Fact]) -> str:
    first, named = table[0], listing((fact.category for fact in table), 4)
    return f"the known {first.statistic}s of {named} in {first.variable.column!r}"

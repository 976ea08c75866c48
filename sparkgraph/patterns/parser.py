"""Reads the text of a pattern into terms. Each error shows the place that it is about."""

from __future__ import annotations

import re
from dataclasses import dataclass

from sparkgraph.errors import ArgumentError

MOST_CHARACTERS = 4000
#: An error shows so many characters on either side of the place.
_SHOWN = 40
_TOKEN = re.compile(r"[A-Za-z0-9_]+|\.\.|\S")
_NAME, _NUMBER = re.compile(r"[A-Za-z0-9_]+"), re.compile(r"[0-9]+")


@dataclass(frozen=True)
class Term:
    """``(left)-[edge]->(right)``, or ``(left)`` alone, which has no ``link``.

    An anonymous part has the name "". ``link`` is "->", "<-", "<->" or "-". ``lengths`` is for a
    term with ``*``, and ``place`` is where the term begins in the pattern.
    """

    place: int
    left: str
    link: str = ""
    edge: str = ""
    right: str = ""
    lengths: range | None = None
    is_range: bool = False
    negated: bool = False

    @property
    def stands_alone(self) -> bool:
        """Whether its matches are those of several walks, with columns that tell them apart."""
        return self.is_range or (self.link == "-" and self.lengths is not None)


def error_at(pattern: str, place: int, problem: str) -> ArgumentError:
    begin = max(0, place - _SHOWN)
    shown = "".join(c if c.isprintable() else " " for c in pattern[begin : place + _SHOWN])
    pointer = " " * (place - begin) + "^"
    return ArgumentError(f"{problem} At character {place + 1}:\n  {shown}\n  {pointer}")


def parse(pattern: object) -> list[Term]:
    if not isinstance(pattern, str):
        raise ArgumentError(f"pattern must be text such as '(a)-[e]->(b)', not {pattern!r}.")
    if len(pattern) > MOST_CHARACTERS:
        raise ArgumentError(
            f"The pattern has {len(pattern):,} characters, and may have {MOST_CHARACTERS:,}. "
            "Find its parts apart, and join those."
        )
    tokens, terms = _Tokens(pattern), []
    while tokens.next:
        terms.append(_term(tokens))
        if tokens.next and not tokens.skip(";"):
            chain = " Write a chain as terms: (a)-[]->(b); (b)-[]->(c)." * (tokens.next in "-<")
            raise tokens.unexpected("';' or the end", chain)
    for term in terms:
        if problem := _problem(term, len(terms)):
            raise error_at(pattern, term.place, problem)
    return terms


class _Tokens:
    """The words and signs of a pattern that are yet to be read. ``next`` is "" at the end."""

    def __init__(self, pattern: str) -> None:
        self._pattern, self._matches = pattern, _TOKEN.finditer(pattern)
        self.next, self.place = "", 0
        self._advance()

    def skip(self, sign: str) -> bool:
        return self.next == sign and bool(self._advance())

    def expect(self, sign: str, advice: str = "") -> None:
        if not self.skip(sign):
            raise self.unexpected(repr(sign), advice)

    def name(self) -> str:
        return self._advance() if _NAME.fullmatch(self.next) else ""

    def number(self) -> int:
        if not _NUMBER.fullmatch(self.next):
            raise self.unexpected("a number", " Give a length or both bounds, as in *2 or *1..3.")
        return int(self._advance())

    def unexpected(self, wanted: str, advice: str) -> ArgumentError:
        found = f"has {self.next[:_SHOWN]!r}" if self.next else "ends"
        return error_at(
            self._pattern, self.place, f"The pattern {found} where it needs {wanted}.{advice}"
        )

    def _advance(self) -> str:
        passed, match = self.next, next(self._matches, None)
        self.next, self.place = (match[0], match.start()) if match else ("", len(self._pattern))
        return passed


_NO_CONDITIONS = " A name has letters, digits and _. Put conditions in .where(...) afterwards."


def _term(tokens: _Tokens) -> Term:
    place, negated, left = tokens.place, tokens.skip("!"), _vertex(tokens)
    if not negated and tokens.next not in ("-", "<"):
        return Term(place, left)
    head = "<" * tokens.skip("<")
    for sign in "-[":
        tokens.expect(sign, " An edge is written -[]->, <-[]-, <-[]-> or -[]-.")
    edge, lengths, is_range = tokens.name(), None, False
    if tokens.skip("*"):
        least, is_range = tokens.number(), tokens.skip("..")
        lengths = range(least, (tokens.number() if is_range else least) + 1)
    tokens.expect("]", _NO_CONDITIONS)
    tokens.expect("-")
    link = head + "-" + ">" * tokens.skip(">")
    return Term(place, left, link, edge, _vertex(tokens), lengths, is_range, negated)


def _vertex(tokens: _Tokens) -> str:
    tokens.expect("(", " A vertex is written (a), or () if it needs no name.")
    name = tokens.name()
    tokens.expect(")", _NO_CONDITIONS)
    return name


def _problem(term: Term, term_count: int) -> str | None:
    lengths = term.lengths
    problems = {
        "The term names nothing. Name a vertex or the edge.": not (
            term.left or term.edge or term.right
        ),
        "A negated edge matches nothing, so it can have no name. Leave the name out.": (
            term.negated and term.edge
        ),
        "Only a term of one direction and one length can be negated. Write one for each.": (
            term.negated and (term.is_range or term.link in ("-", "<->"))
        ),
        "A walk has at least 1 edge.": lengths is not None and lengths.start < 1,
        "The lower bound is above the upper. Swap them.": lengths is not None and not lengths,
        "A range of lengths cannot point left. Swap the ends, and write ->.": (
            term.is_range and "<" in term.link
        ),
        "A walk each way can have no edge name. Leave it out, or write two terms.": (
            term.link == "<->" and lengths is not None and term.edge
        ),
        "A range of lengths, or a walk without direction, must be the whole pattern. Find it by "
        "itself, and join the results.": term.stands_alone and term_count > 1,
    }
    return next((problem for problem, holds in problems.items() if holds), None)

"""Picks the columns that hold ids, by their usual names or as the user says."""

from __future__ import annotations

import itertools
import re
from collections.abc import Sequence

from sparkgraph.errors import InputError

#: A column's name, its position from 0, or None to have it found.
Choice = str | int | None

#: The columns of results whose values name something, even where they look like numbers.
LABEL_COLUMNS = ("component", "community", "label", "predecessor")

_PARTNERS = {
    "src": ("dst", "dest", "tgt", "trg"),
    "source": ("target", "destination", "dest"),
    "from": ("to",),
    "origin": ("destination", "dest"),
}
_TARGETS = {name for names in _PARTNERS.values() for name in names}
_IDS = ("id", "vertex", "node", "vertexid", "nodeid")

# A file of pairs names its two columns alike, but for one word.
_SIDES = {("left", "right"), ("l", "r")}
_COUNTS = {("1", "2"), ("a", "b")}
_NOUNS = {"id", "record", "key", "node", "vertex", "index"}

# How the bulk files of Neo4j (name:ID(group), :START_ID) and of Neptune (~id, ~from) name ids.
_DECLARED = {
    "id": re.compile(r"(?i)~id|[^:]*:ID(?:\((.*)\))?(?:\{.*\})?"),
    "src": re.compile(r"(?i)~from|[^:]*:START_ID(?:\((.*)\))?(?:\{.*\})?"),
    "dst": re.compile(r"(?i)~to|[^:]*:END_ID(?:\((.*)\))?(?:\{.*\})?"),
}


def _letters(name: str) -> str:
    return re.sub(r"[\s_.:-]", "", name.lower())


def _stem(name: str) -> str:
    """A column's name without words such as "node" and "id": ``from`` for ``FromNodeId``."""
    return re.sub("(node|vertex)?(id|name)?$", "", _letters(name), count=1)


def words_of(name: str) -> list[str]:
    """The words of a column's name: ``from``, ``node`` and ``id`` for ``FromNodeId``."""
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+|[0-9]+", name)]


def _pairs(names: Sequence[str]) -> list[tuple[list[int], bool]]:
    """The pairs of columns named like ``id1`` and ``id2``, each with whether it is certain.

    A pair is certain if no two vertices would have such ids, so that the row must be a header.
    """
    found = []
    worded = [(i, words_of(name)) for i, name in enumerate(names[:200])]
    for (i, one), (j, other) in itertools.permutations(worded, 2):
        unlike = [(a, b) for a, b in itertools.zip_longest(one, other) if a != b]
        has_noun = bool(_NOUNS.intersection(one))
        if len(unlike) == 1 and unlike[0] in _SIDES:
            found.append(([i, j], has_noun or one == ["left"]))
        elif len(unlike) == 1 and unlike[0] in _COUNTS and has_noun:
            found.append(([i, j], False))
    return found


def names_a_pair(names: Sequence[str]) -> bool:
    """Whether two of the names are like ``node1`` and ``node2``, which could be ids as well."""
    return bool(_pairs(names))


def declared_keys(names: Sequence[str], keys: int) -> list[int] | None:
    """The positions of the id, or of both ends, if a graph database's header marks them."""
    roles = ["id"] if keys == 1 else ["src", "dst"]
    found = [[i for i, n in enumerate(names) if _DECLARED[role].fullmatch(n)] for role in roles]
    return [each[0] for each in found] if all(len(each) == 1 for each in found) else None


def id_group(name: str) -> str | None:
    """What a column's ids number, if its name is like ``:END_ID(Tag)`` or ``Tag.id``."""
    forms = (*_DECLARED.values(), re.compile(r"([A-Z]\w*)\.id"))
    return next((found[1] for form in forms if (found := form.fullmatch(name))), None)


def has_usual_names(names: Sequence[str], keys: int) -> bool:
    """Whether a row names both ends of an edge or, for one key, a vertex's id."""
    if declared_keys(names, keys):
        return True
    if keys == 1:
        return any(_letters(name) in _IDS for name in names)
    stems = set(map(_stem, names))
    usual = bool(stems & _PARTNERS.keys() and stems & _TARGETS)
    usual = usual or sum(bool(id_group(name)) for name in names) == 2
    return usual or any(certain for _, certain in _pairs(names))


def names_the_ends(names: Sequence[str]) -> bool:
    """Whether the names settle which two columns are an edge's ends."""
    return bool(declared_keys(names, 2) or _pick_ends(names, None, None))


def position_of(choice: str | int, names: Sequence[str]) -> int | None:
    """Where a chosen column is, if it is there. Letter case counts only if it has to."""
    if isinstance(choice, int):
        return choice if 0 <= choice < len(names) else None
    found = [i for i, name in enumerate(names) if name == choice]
    found = found or [i for i, name in enumerate(names) if name.lower() == choice.lower()]
    return found[0] if len(found) == 1 else None


def pick_keys(names: Sequence[str], choices: Sequence[Choice], where: object) -> list[int]:
    """The positions of ``id``, or of ``src`` and ``dst``, among the columns of ``where``."""
    options = ["id"] if len(choices) == 1 else ["src", "dst"]
    listed = ", ".join(map(repr, names[:50])) + " and more" * (len(names) > 50)
    picked = [None if choice is None else position_of(choice, names) for choice in choices]
    for option, choice, position in zip(options, choices, picked, strict=True):
        if choice is not None and position is None:
            raise InputError(f"{option} is {choice!r}, but the columns of {where} are {listed}.")
    if declared := declared_keys(names, len(choices)):
        picked = [
            theirs if ours is None else ours for ours, theirs in zip(picked, declared, strict=True)
        ]
    found = _pick_id(names, picked[0]) if len(choices) == 1 else _pick_ends(names, *picked)
    if found is None or len(set(found)) < len(choices):
        what = "holds the id" if len(choices) == 1 else "are the two ends of an edge"
        raise InputError(
            f"Cannot tell which of the columns {listed} of {where} {what}. Say so with "
            f"{' and '.join(f'{each}=' for each in options)}"
            + (" (--src and --dst on the command line)." if len(choices) > 1 else ".")
        )
    return found


def _pick_id(names: Sequence[str], picked: int | None) -> list[int] | None:
    if picked is not None:
        return [picked]
    usual = [i for i, name in enumerate(names) if name.lower() == "id"]
    usual = usual or [i for i, name in enumerate(names) if _letters(name) in _IDS]
    usual = usual or [i for i, name in enumerate(names) if name][:1]
    return usual if len(usual) == 1 else None


def _pick_ends(names: Sequence[str], src: int | None, dst: int | None) -> list[int] | None:
    stems = list(map(_stem, names))
    free = [i for i, name in enumerate(names) if name and i not in (src, dst)]
    sources = [i for i in free if stems[i] in _PARTNERS] if src is None else [src]
    targets = [i for i in free if stems[i] in _TARGETS] if dst is None else [dst]
    pairs = [[s, t] for s in sources for t in targets]
    if len(pairs) > 1:
        pairs = [[s, t] for s, t in pairs if stems[t] in _PARTNERS.get(stems[s], ())]
        pairs = [p for p in pairs if [names[i] for i in p] == ["src", "dst"]] or pairs
    elif not pairs:  # Without usual names, only a lack of other candidates settles it.
        rest = [i for i in free if i not in sources + targets and stems[i] != "weight"]
        if len(sources + targets + rest) == 2 and len(sources) < 2 and len(targets) < 2:
            pairs = [sources + rest + targets]
        elif (
            not sources and not targets and len(ids := [i for i in rest if id_group(names[i])]) == 2
        ):
            pairs = [ids]
        elif not sources and not targets:
            pairs = [pair for pair, _ in _pairs(names)]
            # As in hand_l and hand_r, a pair without a word for an id may be a mere attribute.
            words = set(words_of(names[pairs[0][0]])) if pairs else set()
            pairs = pairs if words & _NOUNS or words == {"left"} else []
    return pairs[0] if len(pairs) == 1 else None


def distinct_names(names: Sequence[str]) -> list[str]:
    """The names, with ``_`` added to each that Spark could not tell from an earlier one."""
    taken: dict[str, str] = {}
    for name in names:
        while name.lower() in taken:
            name += "_"
        taken[name.lower()] = name
    return list(taken.values())

"""Entity resolution by brute force: records are dicts by id, and labellings dicts of labels."""

import itertools
from collections import Counter, defaultdict

import networkx as nx


def values_of(record, key):
    """The values of a key, which is a tuple of columns or one column that may hold a list."""
    if isinstance(key, tuple):
        values = [tuple(record[part] for part in key)]
    else:
        values = [(v,) for v in record[key]] if isinstance(record[key], list) else [(record[key],)]
    return {v for v in values if all(p is not None and p == p and str(p).strip() for p in v)}


def customers(records, keys, max_shared):
    """Each record's smallest id among those that it is joined to, by comparing every pair."""
    graph = nx.empty_graph(records)
    for key in keys:
        held = {id: values_of(record, key) for id, record in records.items()}
        counts = Counter(value for values in held.values() for value in values)
        for a, b in itertools.combinations(records, 2):
            if any(counts[value] <= max_shared for value in held[a] & held[b]):
                graph.add_edge(a, b)
    return {id: min(group) for group in nx.connected_components(graph) for id in group}


def members(labelling):
    found = defaultdict(set)
    for id, label in labelling.items():
        found[label].add(id)
    return found


def heirs(new, old):
    """The old label that each new cluster takes, if any."""
    offers, clusters = defaultdict(list), members(new)
    for label, before in members(old).items():
        shares = [(before & now, heir) for heir, now in clusters.items() if before & now]
        if shares:
            shared, heir = min(shares, key=lambda each: (-len(each[0]), min(each[0])))
            offers[heir].append((-len(shared), label))
    return {heir: min(offered)[1] for heir, offered in offers.items()}


def changes(new, old):
    """As a set of rows."""
    after, before = members(new), members(old)
    rows = {(None, b, len(now), "new") for b, now in after.items() if not now & old.keys()}
    rows |= {(a, None, len(was), "retired") for a, was in before.items() if not was & new.keys()}
    for (a, was), (b, now) in itertools.product(before.items(), after.items()):
        if not was & now:
            continue
        if any(new.get(id, b) != b for id in was):
            change = "split"
        elif any(old.get(id, a) != a for id in now):
            change = "merged"
        else:
            change = "same" if was == now else "shrank" if len(now) < len(was) else "grew"
        rows.add((a, b, len(was & now), change))
    return rows

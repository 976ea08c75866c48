"""Edges that are held out of a public graph rank above random pairs without an edge."""

import random

import networkx as nx
import numpy as np
import pytest
import scipy.io

import sparkgraph as sg
from tests.graphs import LocalGraph

SCORES = {
    "pagerank": lambda graph, ids, k: sg.personalized_pagerank(graph, ids, top_k=k),
    "jaccard": lambda graph, ids, k: sg.similarity(graph, top_k=k),
    "adamic_adar": lambda graph, ids, k: sg.similarity(graph, metric="adamic_adar", top_k=k),
}


def auc(whole, score, top_k, share=0.1):
    """The chance that a held-out edge beats a random pair. A tie counts half, so guesses get 0.5.

    A pair's score is the sum of its values in the lists of both its ends.
    """
    draw, ids, edges = random.Random(0), sorted(whole), sorted(whole.edges)
    draw.shuffle(edges)
    held_out, kept = edges[: (count := int(share * len(edges)))], edges[count:]
    pairs = (draw.sample(ids, 2) for _ in range(10 * count))
    strangers = [pair for pair in pairs if not whole.has_edge(*pair)]
    rows = SCORES[score](LocalGraph(kept, ids, directed=False, blocks=1), ids, top_k).collect()
    values = {(a, b): value for a, b, value in rows}
    true, false = (
        np.sort([values.get((a, b), 0) + values.get((b, a), 0) for a, b in each])
        for each in (held_out, strangers)
    )
    beaten = false.searchsorted(true, "left") + false.searchsorted(true, "right")
    return beaten.mean() / 2 / len(false)


@pytest.mark.parametrize("score", SCORES)
def test_characters_who_meet_in_les_miserables(score):
    assert auc(nx.les_miserables_graph(), score, top_k=40) > 0.8


@pytest.mark.parametrize("score", ["pagerank", "adamic_adar"])
def test_scientists_who_write_together(public_data, score):
    authors = nx.from_scipy_sparse_array(scipy.io.mmread(public_data / "real" / "netscience.mtx"))
    assert auc(authors, score, top_k=30) > 0.9

"""What the command settles without Spark."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta
from decimal import Decimal
from typing import TYPE_CHECKING, Literal

import pytest
from pyspark.sql import DataFrame

import sparkgraph as sg
from sparkgraph import ArgumentError, InputError
from sparkgraph.adapters.parameter_types import accepted_types
from sparkgraph.io.column_names import Choice
from sparkgraph.jobs.algorithms import ALGORITHMS
from sparkgraph.jobs.algorithms.options import EarlierOutput, Switch, VertexIds
from sparkgraph.jobs.keywords import Call, distribute
from sparkgraph.jobs.messages import explain, say
from sparkgraph.jobs.parser import number, number_or_name, span
from sparkgraph.jobs.record_arguments import RECORD_COMMANDS
from sparkgraph.jobs.user_code import load

if TYPE_CHECKING:
    import numpy as np
    from pyspark.sql import Column


@pytest.mark.parametrize(
    ("line", "status", "cause"),
    [
        ("page-rank --edges e", 2, "choose from"),
        ("pagerank", 2, "give --edges"),
        ("pagerank --edge e", 2, "takes no --edge"),
        ("pagerank --edges e --iterations many", 2, "--iterations"),
        ("pagerank --edges e --output a --output b", 2, "--output is given twice"),
        ("pagerank --edges e --mode overwrite", 2, "--mode needs --output"),
        ("pagerank --edges e --vertex-format csv", 2, "--vertex-format needs --vertices"),
        ("pagerank --edges e --set damping", 2, "not KEY=VALUE"),
        ("shortest-paths --edges e", 2, "--source"),
        ("breadth-first-search --edges e --source 1 --weight km", 2, "takes no --weight km"),
        ("pagerank --edges e --set dumping=1", 1, "For the algorithm: damping"),
        ("pagerank --edges e --set damping=high", 1, "damping must be a number, not 'high'"),
        ("pagerank --edges e --set blocks=0", 1, "blocks must be"),
        ("pagerank --edges e --id-type uuid", 1, "'uuid'"),
        ("pagerank --edges e --edge-format xml", 1, "Choose from: edge-list"),
        ("pagerank --edges e --output ''", 2, "--output is empty"),
        ("recover out --lease -1", 1, "--lease"),
        ("recover table:ranks", 1, "needs no recovery"),
    ],
)
def test_a_mistake_is_named(offline, line, status, cause):
    outcome = offline(line)
    assert outcome.status == status
    assert cause in outcome.error


@pytest.mark.parametrize("name", ["", *ALGORITHMS, *RECORD_COMMANDS, "recover", "mine:program"])
def test_help(offline, name):
    outcome = offline(f"{name} --help")
    assert outcome.status == 0
    assert outcome.out.startswith(f"usage: sparkgraph {name}")
    for option in ALGORITHMS[name].options if name in ALGORITHMS else ():
        assert option.flag in outcome.out


def test_version(offline):
    assert offline("--version").out == f"sparkgraph {sg.__version__}\n"


def test_every_public_algorithm_has_a_command():
    others = {"doctor", "draw", "plot_convergence", "read_graph", "write"}
    exported = {name for name in sg.__all__ if name.islower()} - others
    commands = {name.replace("-", "_") for name in [*ALGORITHMS, *RECORD_COMMANDS]}
    assert commands == {*exported, "find", "resolve"}


#: For each parser of an option, a type that the function must accept.
PARSED_TYPES = {
    str: str,
    int: int,
    float: float,
    number: Decimal,
    number_or_name: str,
    span: timedelta,
}


@pytest.mark.parametrize("name", ALGORITHMS)
def test_the_declared_options_are_the_parameters_of_the_function(name):
    declared = ALGORITHMS[name]
    function = load(declared.function)
    assert function.__name__ == name.replace("-", "_")
    parameters = Call("algorithm", function, leading=1).parameters
    for option in declared.options:
        parameter = parameters.pop(option.name, None) or parameters.pop(f"{option.name}s")
        assert option.required == (parameter.default is parameter.empty), option.name
        types = accepted_types(function, parameter)
        if isinstance(option, Switch):
            assert bool in types
            assert option.negatable or parameter.default is False
        elif isinstance(option, EarlierOutput):
            assert DataFrame in types
        elif option.several:
            assert types & {Iterable, Sequence}
        elif not isinstance(option, VertexIds):
            assert PARSED_TYPES[option.parse] in types, option.name
    assert parameters.keys() <= {"where"}  # Every command has that flag.


def test_debug_lets_the_error_through(offline):
    with pytest.raises(ArgumentError, match="xml"):
        offline("pagerank --edges e --edge-format xml --debug")


def typed(
    path,
    *,
    name: str | None = None,
    flag: "bool | None" = None,
    column: str | int | None = None,
    share: float = 0,
    types: Mapping[str, int] | None = None,
    alias: "Choice" = None,
    choice: Literal["1", "2"] = "1",
    value: int | float | str = 0,
    partly_known: "Column | str" = "",
    unknown: "np.int64 | None" = None,
    plain="",
    bare=None,
):
    """Parameters in each way that they are declared."""


@pytest.mark.parametrize(
    ("key", "text", "value"),
    [
        ("name", "12", "12"),
        ("name", "\\t", "\t"),
        ("flag", "False", False),
        ("column", "2", 2),
        ("column", "km", "km"),
        ("share", "1", 1.0),
        ("types", "{'km': 1}", {"km": 1}),
        ("alias", "2", 2),
        ("alias", "2024_01", "2024_01"),
        ("alias", "007", "007"),
        ("alias", "true", "true"),
        ("value", "+7", 7),
        ("choice", "2", "2"),
        ("partly_known", "12", "12"),
        ("unknown", "12", 12),
        ("plain", "12", "12"),
        ("bare", "1.5", 1.5),
        ("bare", "true", True),
        ("bare", "007", "007"),
        ("bare", "[", "["),
    ],
)
def test_a_value_gets_its_parameters_type(key, text, value):
    call = Call("edges", typed, leading=1)
    call.set(key, text)
    assert repr(call.keywords) == repr({key: value})


def test_a_key_goes_to_the_first_group_that_takes_it_unless_it_is_scoped():
    def build():
        return [Call(scope, typed, leading=1) for scope in ("edges", "vertices", "output")]

    edges, vertices, output = build()
    given = [("name", "a"), ("output.share", "2"), ("vertices.name", "b")]
    distribute(given, [[edges, vertices], [output]])
    assert [c.keywords for c in (edges, vertices, output)] == [
        {"name": "a"},
        {"name": "b"},
        {"share": 2.0},
    ]
    with pytest.raises(ArgumentError, match="Nothing takes --set path"):
        distribute([("path", "x")], [build()])


def test_advice_is_put_in_the_commands_terms_but_quoted_data_is_not():
    error = InputError("The line 'a x=1' isn't clear. Pass header=True or decimal=','.")
    assert explain(error, flags=True) == [
        f"error: {error}",
        "On the command line, header= is --header or --no-header; decimal= is --set decimal=VALUE.",
    ]


def test_a_field_that_spans_lines_is_told_the_commands_flags():
    error = InputError("A field that spans lines needs CsvInput with multiLine=True.")
    _, note = explain(error, flags=True)
    assert "--set multiLine=true" in note
    assert "--record-format csv" in note


def test_data_cannot_steer_the_terminal(capsys):
    say("a\x1b[2Jb")
    assert capsys.readouterr().err == "sparkgraph: a\\x1b[2Jb\n"

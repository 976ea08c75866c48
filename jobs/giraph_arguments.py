"""The grammar of Giraph's command line."""

from __future__ import annotations

import argparse
from typing import Any

from sparkgraph.adapters.giraph_keys import EXAMPLES_PACKAGE, is_named
from sparkgraph.jobs.algorithms import ALGORITHMS
from sparkgraph.jobs.parser import Once, Parser, assignment
from sparkgraph.jobs.shared_arguments import add_mode

RUNNER = "org.apache.giraph.GiraphRunner"
EXAMPLES = (
    "SimpleShortestPathsComputation",
    "ConnectedComponentsComputation",
    "MaxComputation",
    "SimplePageRankComputation",
    "PageRankComputation",
    "RandomWalkWithRestartComputation",
    "SimpleInDegreeCountComputation",
    "SimpleOutDegreeCountComputation",
    "scc.SccComputation",
    "SimpleTriangleClosingComputation",
    "IdentityComputation",
    "SimpleMasterComputeComputation",
    "SimpleMutateGraphComputation",
)

FLAGS = {
    "vif": ("vertexInputFormat", "CLASS"),
    "vip": ("vertexInputPath", "PATH"),
    "eif": ("edgeInputFormat", "CLASS"),
    "eip": ("edgeInputPath", "PATH"),
    "vof": ("vertexOutputFormat", "CLASS"),
    "eof": ("edgeOutputFormat", "CLASS"),
    "op": ("outputPath", "PATH"),
    "vsd": ("vertexSubDir", "NAME"),
    "esd": ("edgeSubDir", "NAME"),
    "c": ("combiner", "CLASS"),
    "mc": ("masterCompute", "CLASS"),
    "wc": ("workerContext", "CLASS"),
    "vvf": ("vertexValueFactoryClass", "CLASS"),
    "ve": ("outEdges", "CLASS"),
    "cf": ("cacheFile", "PATH"),
}
#: The flags for the classes that work with a computation.
HELPERS = ("c", "mc", "wc", "vvf")

_PYTHON = "port the computation to Python, and name it as module:Class"
REFUSED = {
    "aw": ("aggregatorWriter", "leave it out; the last aggregates are reported on standard error"),
    "pc": ("partitionClass", "the engine chooses how a graph is stored"),
    "th": ("typesHolder", _PYTHON),
    "jyc": ("jythonClass", _PYTHON),
    "yj": ("yarnjars", "pass --jars to spark-submit.sh"),
    "yh": ("yarnheap", "pass --executor-memory to spark-submit.sh"),
}
#: The keys that stand for the first argument or for a flag.
CLASS_KEYS = {
    "giraph.computationClass": "command",
    "giraph.messageCombinerClass": "c",
    "giraph.masterComputeClass": "mc",
    "giraph.workerContextClass": "wc",
    "giraph.vertexValueFactoryClass": "vvf",
    "giraph.outEdgesClass": "ve",
    "giraph.aggregatorWriterClass": "aw",
    "giraph.vertexInputFormatClass": "vif",
    "giraph.edgeInputFormatClass": "eif",
    "giraph.vertexOutputFormatClass": "vof",
    "giraph.edgeOutputFormatClass": "eof",
}
_NEEDS = {"vip": ["vif"], "eip": ["eif"], "vsd": ["vof"], "esd": ["eof"], "op": ["vof", "eof"]}


def matches(words: list[str]) -> bool:
    """Whether a command line is Giraph's."""
    if not words or words[0] in (*ALGORITHMS, "recover"):
        return False
    own = {flag for short, (long, _) in FLAGS.items() for flag in (f"-{short}", f"--{long}")}
    named = example_named(words[0]) or words[0] in ("-la", "--listAlgorithms", "-ca", "-D")
    return bool(named) or words[0].startswith("org.apache.giraph.") or not own.isdisjoint(words)


def example_named(name: str) -> str | None:
    """The entry of ``EXAMPLES`` that a Java name stands for, short or in full."""
    return next((each for each in EXAMPLES if is_named(EXAMPLES_PACKAGE + each, name)), None)


def parse(words: list[str]) -> argparse.Namespace:
    parser = _parser()
    options, unknown = parser.parse_known_args(words[1:] if words[0] == RUNNER else words)
    if options.la:
        print(*(EXAMPLES_PACKAGE + name for name in EXAMPLES), sep="\n")
        parser.exit()
    if unknown:
        parser.error(f"{' '.join(unknown)} cannot be honoured")
    _take_class_keys(parser, options)
    for flag, (_, remedy) in REFUSED.items():
        if getattr(options, flag) is not None:
            parser.error(f"-{flag} cannot be honoured: {remedy}")
    if options.command is None:
        parser.error("name the computation first; -la lists them")
    if not (options.vif or options.eif):
        parser.error("there is no input: give -vif, -eif or both")
    for flag, partners in _NEEDS.items():
        if getattr(options, flag) is not None and not any(getattr(options, p) for p in partners):
            parser.error(f"-{flag} needs -{' or -'.join(partners)}")
    if options.mode and not (options.vof or options.eof):
        parser.error("--mode needs -vof or -eof")
    if options.w is not None and options.w < 1:
        parser.error(f"-w must be at least 1, not {options.w}")
    return options


def _take_class_keys(parser: Parser, options: argparse.Namespace) -> None:
    for key, name in dict(options.conf).items():
        if flag := CLASS_KEYS.get(key):
            given = getattr(options, flag) or name
            if not (is_named(name, given) or is_named(given, name)):
                parser.error(f"{key}={name} contradicts {given}: give only one")
            setattr(options, flag, name)


def _parser() -> Parser:
    parser = Parser(prog=f"sparkgraph {RUNNER}", description="Giraph's command line, on Spark.")
    parser.usage = "sparkgraph CLASS -vif CLASS -vip PATH -vof CLASS -op PATH [OPTION ...]"
    parser.set_defaults(style="giraph")
    parser.add_argument("command", nargs="?", metavar="CLASS", help="see -la; or MODULE:NAME")

    def add(short: str, long: str, **options: Any) -> None:
        parser.add_argument(f"-{short}", f"--{long}", dest=short, **options)

    for short, (long, metavar) in FLAGS.items():
        add(short, long, metavar=metavar, action=Once)
    add("w", "workers", metavar="N", type=int, action=Once, help="the number of blocks")
    pairs: dict[str, Any] = {"action": "extend", "default": [], "dest": "conf"}
    parser.add_argument("-ca", "--customArguments", metavar="K=V,...", type=_assignments, **pairs)
    one = "one key, whose value may hold commas"
    parser.add_argument("-D", metavar="K=V", type=lambda t: [assignment(t)], help=one, **pairs)
    add_mode(parser.add_argument)
    add("q", "quiet", action="store_true", help="report only warnings and errors")
    add("la", "listAlgorithms", action="store_true", help="list the computations")
    for short, (long, _) in REFUSED.items():
        add(short, long, help=argparse.SUPPRESS)
    return parser


def _assignments(text: str) -> list[tuple[str, str]]:
    return [assignment(item) for item in text.split(",")]

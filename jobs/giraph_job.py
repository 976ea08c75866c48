"""The job that Giraph's command line describes."""

from __future__ import annotations

from argparse import Namespace

from pyspark.sql import DataFrame
from pyspark.sql.types import IntegralType

from sparkgraph.adapters import giraph
from sparkgraph.adapters.giraph_keys import TYPE_KEYS, Tracked, boolean, is_named, setting, writable
from sparkgraph.errors import ArgumentError
from sparkgraph.io.inputs import InputFormat
from sparkgraph.io.output import OutputFormat
from sparkgraph.io.wrappers import Filtered
from sparkgraph.jobs import giraph_own_code
from sparkgraph.jobs.delivery import Delivery
from sparkgraph.jobs.giraph_arguments import CLASS_KEYS, HELPERS, example_named
from sparkgraph.jobs.giraph_examples import EXAMPLES
from sparkgraph.jobs.giraph_examples.base import Example, Setup
from sparkgraph.jobs.giraph_graph import Default, Loader
from sparkgraph.jobs.giraph_own_code import Work
from sparkgraph.jobs.job import Job
from sparkgraph.jobs.messages import say
from sparkgraph.jobs.user_code import load
from sparkgraph.settings import Settings

#: Keys that are accepted with these values, which ask for nothing that does not happen anyway.
HARMLESS = {"giraph.SplitMasterWorker": ("true", "false"), "giraph.checkpointFrequency": ("0",)}

#: Giraph's edge stores that keep parallel edges, as the engine does. They differ only in memory.
LIST_EDGES = (
    *("ByteArrayEdges", "BigDataByteArrayEdges", "ArrayListEdges", "HashMultimapEdges"),
    *("IntNullArrayEdges", "LongNullArrayEdges", "LongDoubleArrayEdges"),
    *("IdAndNullArrayEdges", "IdAndValueArrayEdges"),
)


def plan(options: Namespace) -> Job:
    """Build the job from Giraph's options, and check all that can be without Spark."""
    example = EXAMPLES.get(example_named(options.command) or "")
    conf = _configuration(options, example)
    workers = options.w or 1
    vertices = _inputs("vertex", options.vif, options.vip, conf, workers)
    edges = _inputs("edge", options.eif, options.eip, conf, workers)
    names = {"vertex": options.vof, "edge": options.eof}
    path = options.op or (conf.get("mapred.output.dir") if options.vof or options.eof else None)
    outputs = [_output(kind, name, path, conf) for kind, name in names.items() if name]
    create_sources = setting(conf, "giraph.createEdgeSourceVertices", boolean, True)
    if not (create_sources or vertices):
        raise ArgumentError(
            "giraph.createEdgeSourceVertices=false would drop every edge, since no input lists "
            "vertices. Add one with -vif, or leave the key out."
        )
    settings = Settings(
        blocks=options.w, checkpoint=_checkpoint(conf), progress=False if options.q else None
    )
    work = _work(options, example, conf)
    conf.require_all_read()
    report = (lambda _: None) if options.q else say
    loader = Loader(vertices, edges, work.default, work.columns, create_sources, settings, report)
    delivery = Delivery(outputs, path, mode=options.mode or "error", report=report)
    return Job(loader.read, work.run, delivery)


def _configuration(options: Namespace, example: Example | None) -> Tracked:
    """Giraph's configuration keys. Those that need no action here are marked as read."""
    flags = {"giraph.vertex.output.subdir": options.vsd, "giraph.edge.output.subdir": options.esd}
    types = dict(zip(TYPE_KEYS, example.writables if example else (), strict=False))
    conf = Tracked(types | dict(options.conf) | {k: v for k, v in flags.items() if v})
    conf.read |= {key for key, value in types.items() if conf.given[key].endswith(value)}
    conf.read |= {k for k, values in HARMLESS.items() if conf.given.get(k, "").lower() in values}
    conf.read |= CLASS_KEYS.keys()
    resolver = conf.get("giraph.vertexResolverClass")
    if resolver and not is_named("org.apache.giraph.graph.DefaultVertexResolver", resolver):
        raise ArgumentError(
            f"giraph.vertexResolverClass={resolver} cannot be honoured: requests are always "
            "resolved as by DefaultVertexResolver. To keep messages from creating vertices, set "
            "giraph.vertex.resolver.create.on.msgs=false."
        )
    if options.ve and options.ve.removeprefix("org.apache.giraph.edge.") not in LIST_EDGES:
        raise ArgumentError(
            f"-ve {options.ve} cannot be honoured: parallel edges are always kept, as by "
            "ByteArrayEdges. Leave it out. For one edge to each target, list each once, and call "
            "remove_edges before add_edge."
        )
    return conf


def _work(options: Namespace, example: Example | None, conf: Tracked) -> Work:
    setup = Setup(
        conf,
        setting(conf, giraph_own_code.LIMIT_KEY, _limit),
        setting(conf, giraph_own_code.CREATE_KEY, boolean, True),
        options.cf,
    )
    if options.cf and not (example and example.reads_cache_file):
        raise ArgumentError(
            "-cf cannot be honoured: only RandomWalkWithRestartComputation reads such a file. For "
            "your own, name it in a -ca key, and read it in a worker context's pre_application."
        )
    if example:
        work = _example(options, example, setup)
    elif ":" in options.command:
        work = giraph_own_code.work(options, setup, conf)
    else:
        raise ArgumentError(
            f"{options.command} cannot be run: Java computations must be ported. Choose from: "
            f"{', '.join(EXAMPLES)}; or name your own as module:Class."
        )
    if setup.limit == 0:  # No superstep runs, so the input is the result.
        identity = EXAMPLES["IdentityComputation"]
        return Work(work.default, identity.vertices, identity.configured(setup))
    return work


def _example(options: Namespace, example: Example, setup: Setup) -> Work:
    for flag in HELPERS:
        given, own = getattr(options, flag), example.helpers.get(flag)
        if given is not None and not (own and is_named(own, given)):
            remedy = f"it is run with {own}" if own else "it is run without one"
            quote = " In a shell, put a name with a $ in single quotes." * ("$" in (own or ""))
            raise ArgumentError(
                f"-{flag} {given} cannot be honoured for {options.command}: {remedy}.{quote}"
            )

    def columns(vertices: DataFrame, edges: DataFrame) -> DataFrame:
        kind = vertices.schema["id"].dataType
        if example.writables and not isinstance(kind, IntegralType):
            raise ArgumentError(f"Giraph's examples need integer ids, not {kind.typeName()}s.")
        return example.vertices(vertices, edges)

    default = Default(writable(example.writables[1]) if example.writables else None)
    return Work(default, columns, example.configured(setup))


def _inputs(
    kind: str, name: str | None, path: str | None, conf: Tracked, workers: int
) -> list[InputFormat]:
    if name is None:
        return []
    if ":" in name:
        found = [giraph_own_code.own_format(name, f"-{kind[0]}ip", path, conf)]
    else:
        found = giraph.input_formats(kind, name, path, conf, workers=workers)
    drop = setting(conf, f"giraph.{kind}InputFilterClass", str)
    return [Filtered(each, drop=load(drop)) for each in found] if drop else found


def _output(kind: str, name: str, path: str | None, conf: Tracked) -> OutputFormat:
    if ":" in name:
        subdirectory = conf.get(f"giraph.{kind}.output.subdir")
        extra = {"subdirectory": subdirectory} if subdirectory else {}
        return giraph_own_code.own_format(name, "-op", path, conf, **extra)
    if path is None:
        raise ArgumentError(f"{name} needs an output path. Give it with -op.")
    return giraph.output_format(kind, name, path, conf)


def _checkpoint(conf: Tracked) -> str | None:
    """The checkpoint directory, or None. The engine chooses when to save, unless told never to."""
    directory = setting(conf, "giraph.checkpointDirectory", str)
    return directory if directory and setting(conf, "giraph.checkpointFrequency", int, 1) else None


def _limit(text: str) -> int | None:
    """Parse the most supersteps to run. Giraph takes its default, 1, for no limit."""
    if int(text) < 0:
        raise ValueError("it is less than 0")
    return None if int(text) == 1 else int(text)

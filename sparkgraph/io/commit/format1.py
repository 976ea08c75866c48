"""Opens and converts the outputs that release 0.2 wrote to object stores.

Their files lie where they were staged, under ``_sparkgraph/data/JOB/DIRECTORY/``, and the last
manifest says which count.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from sparkgraph.errors import InputError
from sparkgraph.io.commit import job_files
from sparkgraph.io.commit.final_names import name_files
from sparkgraph.io.commit.records import Claim, File, Manifest
from sparkgraph.io.commit.target import FOLDER, Staged
from sparkgraph.storage import FileSystem, paths
from sparkgraph.storage.parallel import in_parallel


def data_directory(location: str) -> str:
    return paths.join(location, FOLDER, "data")


def applied(claim: Claim, before: Manifest) -> Manifest:
    """The manifest that results from an accepted claim of format 1."""
    if claim.mode == "clean":
        return before
    kept = before.unconverted or [] if claim.mode == "append" else []
    return Manifest(unconverted=[*kept, *claim.files])


def refuse_other_files(files: FileSystem, location: str) -> None:
    """Refuse files beside a result of format 1: they may or may not belong to it."""
    for entry in files.children(location):
        if not (entry.is_directory or paths.is_hidden(entry.path)):
            raise InputError(
                f"{location} holds a committed result, and also {entry.name}, which something "
                "else wrote. Move that file away, or overwrite the location."
            )


def matching(pattern: str, location: str, committed: Sequence[File]) -> list[str]:
    """The stored paths of the files whose final name, or its directory, matches a pattern."""
    wanted = [
        file
        for file in committed
        for path in [paths.join(location, file.name)]
        if _matches_any(pattern, [path, paths.parent(path)])
    ]
    return [paths.join(data_directory(location), file.stored) for file in wanted]


def is_partition_of(pattern: str, location: str) -> bool:
    """Whether a pattern matches a directory above a location."""
    return _matches_any(pattern, paths.lineage(paths.parent(location)))


def _matches_any(pattern: str, candidates: list[str]) -> bool:
    patterns = paths.alternatives(pattern)
    return pattern in candidates or any(paths.matches(p, c) for p in patterns for c in candidates)


def conversion(files: FileSystem, location: str, committed: Sequence[File]) -> list[File]:
    """The committed files and their records, as a claim lists files that are to be published."""
    refuse_other_files(files, location)
    root, groups = data_directory(location), defaultdict(set)
    for file in committed:
        job, directory, name = file.stored.split("/", 2)
        subdirectory = file.name.removesuffix(name).rstrip("/")
        groups[Staged(paths.join(root, job, directory), subdirectory)].add(name)

    def convert(staged: Staged) -> Iterator[File]:
        names = groups[staged]
        job_files.note_names(files, staged.directory, sorted({n.split("/")[0] for n in names}))
        found = {paths.relative(staged.directory, e.path): e for e in files.walk(staged.directory)}
        if lost := sorted(names - set(found)):
            raise InputError(
                f"{paths.join(staged.directory, lost[0])} is part of the result at {location}, "
                "and is gone. Restore it, or overwrite the location."
            )
        wanted = [e for n, e in found.items() if n in names or n.startswith(job_files.RECORDS)]
        return name_files(root, staged, wanted, inside=True)

    return [_hiding_record(file) for each in in_parallel(convert, groups) for file in each]


def _hiding_record(file: File) -> File:
    """Move a record of how files were written to where today's releases keep it."""
    directory, _, name = file.name.rpartition("/")
    if directory.rpartition("/")[2] != job_files.RECORDS:
        return file
    above = directory.removesuffix(job_files.RECORDS)
    return replace(file, name=f"{above}{job_files.OWN_RECORDS}/{name}")

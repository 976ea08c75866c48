"""Generated inputs are kept on disk, in ``SPARKGRAPH_BENCHMARK_CACHE`` or ``.cache/benchmarks``."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("SPARKGRAPH_BENCHMARK_CACHE", ROOT / ".cache/benchmarks")).resolve()


def cached_folder(name: str, fill: Callable[[Path], None]) -> Path:
    """The folder of this name, which ``fill`` writes on first use. It is never seen half full."""
    folder = CACHE / name
    if not folder.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as temporary:
            partial = Path(temporary, name)
            partial.mkdir()
            fill(partial)
            partial.rename(folder)
    return folder

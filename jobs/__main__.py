"""``python -m sparkgraph.jobs`` is the ``sparkgraph`` command."""

import sys

from sparkgraph.jobs.main import main

if __name__ == "__main__":
    sys.exit(main())

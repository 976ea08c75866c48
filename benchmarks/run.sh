#!/usr/bin/env bash
# Sets up an environment with the peers in it, then runs the benchmarks. See --help.
set -euo pipefail
source "$(dirname "${BASH_SOURCE[0]}")/../scripts/environment.sh"

need_java
use_venv benchmark
PYTHONPATH=$root exec python -m benchmarks "$@"

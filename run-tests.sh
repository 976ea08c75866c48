#!/usr/bin/env bash
# Sets up all that the tests need, then runs pytest with the given arguments.
# scripts/environment.sh lists the variables that choose the environment.
set -euo pipefail
source "$(dirname "${BASH_SOURCE[0]}")/scripts/environment.sh"

need_java
command -v mvn >/dev/null ||
    fail "the tests fetch HDFS with Maven: install it (apt install maven, brew install maven)."
use_venv test
cd "$root"
exec python -m pytest "$@"

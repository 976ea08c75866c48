#!/usr/bin/env bash
# Sets up all that the tests need, then runs pytest on two workers with the given arguments.
#   --quick   a subset that needs no server, in under two minutes
#   -n 0      one process, for a few tests or a debugger; -n 4 where there are eight cores
# scripts/environment.sh lists the variables that choose the environment.
set -euo pipefail
source "$(dirname "${BASH_SOURCE[0]}")/scripts/environment.sh"

need_java
need_maven
if has_kerberos; then
    use_venv test,kerberos
else
    echo "sparkgraph: the tests that need a KDC will be left out." \
        "For those: apt install ${kerberos_packages[*]}" >&2
    use_venv test
    set -- --no-kerberos "$@"
fi
cd "$root"
exec python -m pytest -n 2 --dist loadgroup --no-loadscope-reorder "$@"

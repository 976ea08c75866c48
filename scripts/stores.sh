#!/usr/bin/env bash
# Starts the HBase and the Accumulo that the tests use, on loopback, until Ctrl-C.
#   --secured   also a KDC, and gateways with Kerberos, HTTP and TLS
set -euo pipefail
source "$(dirname "${BASH_SOURCE[0]}")/environment.sh"

need_java
need_maven
if [[ " $* " == *" --secured "* ]]; then
    need_kerberos
    use_venv test,kerberos
else
    use_venv test
fi
cd "$root"
exec python -m tests.servers.stores "$@"

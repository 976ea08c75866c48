"""Start the tests' HBase and Accumulo on loopback, to try them. Ctrl-C stops and erases them."""

import argparse
import os
import signal
import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

from tests.servers import accumulo, hbase, kerberos, secured
from tests.servers.certificates import Authority

SERVERS = {"hbase": hbase, "accumulo": accumulo}


def _folder(stack):
    return Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="sparkgraph-")))


def _export(variables):
    names = (name.upper().replace("-", "_") for name in variables)
    print("export", *map("{}={}".format, names, variables.values()), flush=True)


def _secure(stack, servers):
    print("Starting a KDC and the secured gateways.", file=sys.stderr)
    realm, authority = (
        stack.enter_context(kerberos.start(_folder(stack))),
        Authority(_folder(stack)),
    )
    os.environ.update(realm.environment)
    _export({**realm.environment, "keytab": realm.keytab(), "ca_file": authority.file})
    if "hbase" in servers:
        gateways = stack.enter_context(secured.hbase_gateways(servers["hbase"], realm, authority))
        _export({f"hbase_{name}": gateway.address for name, gateway in gateways.items()})
    if "accumulo" in servers:
        proxy = stack.enter_context(secured.accumulo_over_tls(servers["accumulo"], authority))
        _export({"accumulo_tls": proxy.address})
        proxy = stack.enter_context(secured.accumulo_with_kerberos(_folder(stack), realm))
        _export({"accumulo_kerberos": proxy.address})


def main():
    parser = argparse.ArgumentParser(prog="scripts/stores.sh", description=__doc__)
    parser.add_argument("only", nargs="?", choices=SERVERS, help="start just this one")
    parser.add_argument("--secured", action="store_true", help="add a KDC and secured gateways")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        servers = {}
        for name in [options.only] if options.only else SERVERS:
            print(f"Starting {name}. The first time, Maven fetches it.", file=sys.stderr)
            server = servers[name] = stack.enter_context(SERVERS[name].start(_folder(stack)))
            _export({name: server.address, **getattr(server, "environment", {})})
        if options.secured:
            _secure(stack, servers)
        print("Paste the lines above into another shell. Ctrl-C stops.", file=sys.stderr)
        signal.pause()


if __name__ == "__main__":
    main()

# shellcheck shell=bash
# Shared by spark-submit.sh, run-tests.sh and benchmarks/run.sh, which source it.
#
#   SPARKGRAPH_VENV     the virtual environment's folder (default: .venv in the checkout)
#   SPARKGRAPH_PYTHON   the interpreter that creates it (default: python3)
#   SPARKGRAPH_PINS     further requirements, apart by spaces, such as "pyspark==3.5.0 numpy<2"

root=$(CDPATH='' cd -- "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)

fail() {
    echo "sparkgraph: $*" >&2
    exit 1
}

need_java() {
    "${JAVA_HOME:+$JAVA_HOME/bin/}java" -version >/dev/null 2>&1 ||
        fail "Spark needs Java 17 or 21: install it (apt install openjdk-17-jre-headless," \
            "brew install openjdk@17), or point JAVA_HOME at it."
}

need_maven() {
    command -v mvn >/dev/null ||
        fail "the servers are fetched with Maven: install it (apt install maven, brew install maven)."
}

kerberos_packages=(gcc python3-dev libkrb5-dev krb5-kdc krb5-admin-server krb5-user)

has_kerberos() {
    local program
    for program in cc krb5-config krb5kdc kadmin.local kinit; do
        PATH=$PATH:/usr/sbin command -v "$program" >/dev/null || return
    done
}

need_kerberos() {
    has_kerberos ||
        fail "secured stores are tested with MIT Kerberos, and gssapi is compiled against it:" \
            "install both (apt install ${kerberos_packages[*]})."
}

# use_venv [EXTRA]: put first on PATH an environment that holds this checkout and that extra.
# It is installed again only when the requirements have changed.
use_venv() {
    local extra=${1:-} venv=${SPARKGRAPH_VENV:-$root/.venv} pins wanted
    [[ $venv == /* ]] || venv=$PWD/$venv
    local stamp=$venv/.sparkgraph-${extra:-core}
    read -ra pins <<<"${SPARKGRAPH_PINS:-}"
    wanted="$root ${SPARKGRAPH_PINS:-} $(cksum <"$root/pyproject.toml")"
    if [[ ! -x $venv/bin/python || $(cat "$stamp" 2>/dev/null) != "$wanted" ]]; then
        echo "sparkgraph: setting up $venv; the first time takes a few minutes" >&2
        "$venv/bin/python" -m pip --version >/dev/null 2>&1 || create_venv "$venv"
        install_into "$venv" --editable "$root${extra:+[$extra]}" ${pins[@]+"${pins[@]}"} >&2 ||
            fail "could not install the requirements into $venv; the reason is above."
        echo "$wanted" >"$stamp"
    fi
    export PATH=$venv/bin:$PATH
    # Another Spark's jars would not match this environment's PySpark.
    unset SPARK_HOME
}

# uv does the installing, from pip's index: pip backtracks for minutes, or gives up, between the
# versions of botocore that s3fs and moto accept.
install_into() {
    local python=$1/bin/python index
    index=${PIP_INDEX_URL:-$("$python" -m pip config get global.index-url 2>/dev/null || true)}
    "$python" -m pip install --quiet --disable-pip-version-check uv || return
    (
        [[ -z $index ]] || export UV_DEFAULT_INDEX=${UV_DEFAULT_INDEX:-$index}
        [[ -z ${PIP_CERT:-} ]] || export SSL_CERT_FILE=${SSL_CERT_FILE:-$PIP_CERT}
        "$python" -m uv pip install --quiet --python "$python" "${@:2}"
    )
}

create_venv() {
    local python=${SPARKGRAPH_PYTHON:-python3}
    "$python" -c 'import sys; sys.exit(sys.version_info < (3, 10))' 2>/dev/null ||
        fail "Python 3.10 or later is needed: install it, or name it in SPARKGRAPH_PYTHON."
    "$python" -m venv "$1" >&2 ||
        fail "could not create $1. On Debian and Ubuntu: apt install python3-venv."
}

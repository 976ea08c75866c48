#!/usr/bin/env bash
# Runs the sparkgraph command through spark-submit. Spark's own options may be mixed in:
#
#   ./spark-submit.sh pagerank --edges hdfs:///edges --output hdfs:///ranks --master yarn
#
# It uses the Spark in SPARK_HOME or on PATH. With neither, it installs one in .venv.
set -euo pipefail
source "$(dirname "${BASH_SOURCE[0]}")/scripts/environment.sh"

need_java
if [[ -n ${SPARK_HOME:-} ]]; then
    launcher=$SPARK_HOME/bin/spark-submit
    [[ -x $launcher ]] || fail "SPARK_HOME is $SPARK_HOME, which has no bin/spark-submit."
    whose=site
elif launcher=$(command -v spark-submit); then
    whose=site
else
    use_venv spark,networkx,webhdfs
    # The environment's own bin/spark-submit cannot find its way along a path with spaces.
    find_spark='import importlib.util as u; print(*u.find_spec("pyspark").submodule_search_locations)'
    SPARK_HOME=$(python -c "$find_spark")
    launcher=$SPARK_HOME/bin/spark-submit
    export SPARK_HOME
    whose=ours
fi
exec python3 "$root/scripts/submit.py" "$whose" "$launcher" "$@"

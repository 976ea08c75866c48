"""Delta Lake for a session of its own. Each build serves one release of Spark."""

import pyspark

from tests.servers import maven

ARTIFACT = {
    "3.5": "io.delta:delta-spark_2.12:3.2.0",
    "4.2": "io.delta:delta-spark_4.2_2.13:4.4.1",
}.get(pyspark.__version__[:3])
ABSENT = "Delta Lake is tested on Spark 3.5 and 4.2, and has no build for 4.3"

# Spark brings these, and other versions before them on the class path would break it.
_SPARKS_OWN = (
    *("com.fasterxml.jackson.core", "com.fasterxml.jackson.datatype", "org.apache.hadoop"),
    *("org.apache.logging.log4j", "org.apache.parquet", "org.apache.spark", "org.roaringbitmap"),
    *("org.antlr", "org.scala-lang", "org.slf4j"),
)


def settings():
    return {
        "spark.driver.extraClassPath": f"{maven.jars(ARTIFACT, without=_SPARKS_OWN)[0].parent}/*",
        "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
        "spark.databricks.delta.snapshotPartitions": "1",
    }

"""The settings that every Spark session of the tests starts with."""

#: These save time on tiny jobs, and change neither a plan nor a result.
QUICK = {
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.python.daemon.module": "tests.python_daemon",
    "spark.python.sql.dataFrameDebugging.enabled": "false",
    "spark.sql.codegen.cache.maxEntries": "2000",
    "spark.sql.ui.explainMode": "simple",
    "spark.sql.ui.retainedExecutions": "20",
}

#: Spark takes longer to compile a tiny job than to interpret it. These are for the runs that are
#: about a client or a version, and for other libraries' sessions.
INTERPRETED = {
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
}

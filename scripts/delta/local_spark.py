"""Spark on this machine's cores, with Delta Lake and Kafka. tools.ts gives the environment."""
import os

from pyspark.sql import SparkSession


def start():
    settings = {
        "spark.driver.extraClassPath": os.environ["DROVER_SPARK_JARS"],
        "spark.driver.host": "127.0.0.1",
        "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
        "spark.sql.session.timeZone": "UTC",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        # The defaults, 200 and 50 tasks, are for a cluster, and would only slow one machine down.
        "spark.sql.shuffle.partitions": os.cpu_count(),
        "spark.databricks.delta.snapshotPartitions": os.cpu_count(),
    }
    return SparkSession.builder.master("local[*]").config(map=settings).getOrCreate()

"""Spark Structured Streaming from Kafka to Delta Lake, in one micro-batch, which is its fastest way through a backlog."""
import json
import os
import re
import sys
import time

from local_spark import start
from pyspark.sql.functions import col, from_json

job = json.loads(sys.argv[1])
started_at = time.monotonic()
spark = start()


def land(topic, table):
    source = spark.readStream.format("kafka").option("kafka.bootstrap.servers", ",".join(job["brokers"]))
    records = source.option("subscribe", topic).option("startingOffsets", "earliest").load()
    origin = [col(name).alias(f"_{name}") for name in ("topic", "partition", "offset", "timestamp")]
    rows = records.select(from_json(col("value").cast("string"), job["schema"]).alias("value"), *origin)
    writer = rows.select("value.*", *rows.columns[1:]).writeStream.format("delta").trigger(availableNow=True)
    query = writer.option("checkpointLocation", f"{table}-progress").start(table)
    query.awaitTermination()
    return sum(progress["numInputRows"] for progress in query.recentProgress)


# Not timed. The first query loads most of Spark, and the others let the JVM compile what runs only once in each.
for number in range(job["warmUps"]):
    land(job["warmUpTopic"], f"{job['table']}-warm-up-{number}")
warm_at = time.monotonic()
records = land(job["topic"], job["table"])
seconds = time.monotonic() - warm_at

# Of the JVM alone, without this Python process.
jvm = f"/proc/{spark.sparkContext._gateway.proc.pid}"
with open(f"{jvm}/status") as status, open(f"{jvm}/stat") as stat:
    peak_bytes = 1024 * int(re.search(r"VmHWM:\s*(\d+)", status.read())[1])
    cpu_seconds = sum(map(int, stat.read().split()[13:15])) / os.sysconf("SC_CLK_TCK")
usage = {"seconds": seconds, "firstRecordMs": 1000 * (warm_at - started_at), "cpuSeconds": cpu_seconds}
print(json.dumps({"records": records, "peakBytes": peak_bytes, **usage}))

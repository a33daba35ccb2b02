"""Runs each argument as Spark SQL, and prints the rows of each as a line of JSON."""
import sys

from local_spark import start

spark = start()
for statement in sys.argv[1:]:
    print(f"[{','.join(spark.sql(statement).toJSON().collect())}]")

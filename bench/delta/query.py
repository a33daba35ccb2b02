"""Prints the answer to a query of a Delta table, named `t`, as deltalake gives it."""
import json
import sys

import pyarrow
from deltalake import DeltaTable, QueryBuilder

answer = QueryBuilder().register("t", DeltaTable(sys.argv[1])).execute(sys.argv[2]).read_all()
print(json.dumps(pyarrow.table(answer).to_pylist()))

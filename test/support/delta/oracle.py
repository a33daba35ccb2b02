"""PyPI's deltalake as a reader and as a second writer. Takes one call a line, as JSON, and answers in the same way."""
import datetime
import decimal
import json
import math
import os
import sys
import warnings

import pyarrow
import pyarrow.parquet
from deltalake import DeltaTable, QueryBuilder, write_deltalake

# Arrow's reader is chosen on purpose, as a second opinion.
warnings.filterwarnings("ignore", "The pyarrow engine")


def plain(value):
    if isinstance(value, dict):
        return {key: plain(inner) for key, inner in value.items()}
    if isinstance(value, (list, tuple)):
        return [plain(inner) for inner in value]
    if isinstance(value, (datetime.date, datetime.datetime)):
        return value.isoformat()
    if isinstance(value, decimal.Decimal):
        return format(value, "f")
    if isinstance(value, bytes):
        return value.hex()
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    return value


class Calls:
    def __init__(self, uri, storage):
        self.uri, self.storage = uri, storage

    @property
    def table(self):
        return DeltaTable(self.uri, storage_options=self.storage)

    def rows(self, filters=None):
        """Through Arrow's own Parquet reader."""
        return self.table.to_pyarrow_table(filters=filters and [tuple(each) for each in filters]).to_pylist()

    def sql(self, query):
        """Through DataFusion, whose Parquet reader is another. The table is `t`."""
        return pyarrow.table(QueryBuilder().register("t", self.table).execute(query).read_all()).to_pylist()

    def describe(self):
        table = self.table
        return {
            "version": table.version(),
            "fields": json.loads(table.schema().to_json())["fields"],
            "partitionColumns": table.metadata().partition_columns,
            "files": len(table.file_uris()),
        }

    def txn(self, app_id):
        return self.table.transaction_version(app_id)

    def append(self, rows, options=None):
        exists = DeltaTable.is_deltatable(self.uri, self.storage)
        schema = pyarrow.schema(self.table.schema().to_arrow()) if exists and not options else None
        data = pyarrow.Table.from_pylist(rows, schema)
        write_deltalake(self.uri, data, mode="append", storage_options=self.storage, **(options or {}))

    def delete(self, predicate):
        self.table.delete(predicate)

    def compact(self):
        return self.table.optimize.compact()["numFilesRemoved"]

    def vacuum(self):
        return self.table.vacuum(retention_hours=0, enforce_retention_duration=False, dry_run=False)

    def checkpoint(self):
        self.table.create_checkpoint()

    def configure(self, settings):
        self.table.alter.set_table_properties(settings)

    def constrain(self, constraints):
        self.table.alter.add_constraint(constraints)

    def checkpoint_rows(self, version):
        return pyarrow.parquet.read_table(f"{self.uri}/_delta_log/{version:020}.checkpoint.parquet").to_pylist()

    def split_checkpoint(self, version, codec):
        """Into two parts, as Spark writes a large one."""
        stem = f"{self.uri}/_delta_log/{version:020}.checkpoint"
        rows = pyarrow.parquet.read_table(f"{stem}.parquet")
        os.remove(f"{stem}.parquet")
        for number, part in enumerate([rows[:5], rows[5:]], 1):
            pyarrow.parquet.write_table(part, f"{stem}.{number:010}.{2:010}.parquet", compression=codec)


for line in sys.stdin:
    request = json.loads(line)
    try:
        call = getattr(Calls(request["table"], request.get("storage")), request["call"])
        answer = {"result": plain(call(*request["args"]))}
    except BaseException as error:  # A panic in Rust is no Exception.
        answer = {"error": repr(error)}
    print(json.dumps(answer), flush=True)

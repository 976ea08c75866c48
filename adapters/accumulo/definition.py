"""The part of the proxy's Thrift interface that is used. Its 1.x and 2.x agree on all of it.

A call's ``pass`` is the token from ``login`` in 1.x, and the shared secret in 2.x. The numbers of
a call's exceptions differ from call to call.
"""

from __future__ import annotations

import functools
import io
from typing import Any

from sparkgraph.adapters.widecolumn.machine import library

_DEFINITION = """
struct Key { 1: binary row, 2: binary family, 3: binary qualifier, 4: binary label, 5: i64 time }
struct Range { 1: Key start, 2: bool with_start, 3: Key stop, 4: bool with_stop }
struct Column { 1: binary family, 2: binary qualifier, 3: binary label }
struct Iterator { 1: i32 priority, 2: string name, 3: string java, 4: map<string, string> options }
struct Options {
  1: set<binary> authorizations, 2: Range rows, 3: list<Column> columns, 4: list<Iterator> iterators
}
struct Entry { 1: Key key, 2: binary value }
struct Page { 1: list<Entry> entries, 2: bool more }
struct Update {
  1: binary family, 2: binary qualifier, 3: binary label, 4: i64 time, 5: binary value,
  6: bool is_delete
}
struct Condition { 1: Column column, 3: binary value }
struct Conditional { 2: list<Condition> conditions, 3: list<Update> updates }

exception Failed { 1: string msg }
exception Denied { 1: string msg }
exception NoTable { 1: string msg }
exception TableExists { 1: string msg }
exception Rejected { 1: string msg }
exception NoScanner { 1: string msg }

service Proxy {
  binary login(1: string user, 2: map<string, string> properties) throws (1: Denied b)
  bool tableExists(1: binary pass_, 2: string table)
  void createTable(1: binary pass_, 2: string table, 3: bool one_version, 4: i32 time_type)
    throws (1: Failed a, 2: Denied b, 3: TableExists c)
  void deleteTable(1: binary pass_, 2: string table) USUAL)
  void addSplits(1: binary pass_, 2: string table, 3: set<binary> rows) USUAL)
  list<binary> listSplits(1: binary pass_, 2: string table, 3: i32 most) USUAL)
  binary getMaxRow(
    1: binary pass_, 2: string table, 3: set<binary> authorizations,
    4: binary start, 5: bool with_start, 6: binary stop, 7: bool with_stop) USUAL)
  string createScanner(1: binary pass_, 2: string table, 3: Options options) USUAL)
  Page nextK(1: string scanner, 2: i32 count) throws (1: Failed a, 2: NoScanner b, 3: Denied c)
  void closeScanner(1: string scanner) throws (1: NoScanner a)
  void updateAndFlush(1: binary pass_, 2: string table, 3: map<binary, list<Update>> rows)
    USUAL, 4: Rejected d)
  i32 updateRowConditionally(1: binary pass_, 2: string table, 3: binary row, 4: Conditional change)
    USUAL)
}
""".replace("USUAL", "throws (1: Failed a, 2: Denied b, 3: NoTable c")

#: The value of the enumeration ``TimeType`` for wall-clock time.
MILLISECONDS = 1

#: The values of the enumeration ``ConditionalStatus``.
ACCEPTED, REJECTED, VIOLATED, UNKNOWN = range(4)


@functools.cache
def types() -> Any:
    thrift = library("thriftpy2", "accumulo")
    return thrift.load_fp(io.StringIO(_DEFINITION), "sparkgraph_accumulo_thrift")

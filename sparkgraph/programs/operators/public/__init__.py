"""What ``sparkgraph.operators`` exports: the operators, behind checks.

Its arrays hold no mirrors, so no sync can be forgotten. Each knows its rows, so that what would
depend on the cut into blocks is refused when it is recorded, on a lone block too.
"""

"""Small DataFrames in, and the text of local part files out."""


def frame(spark, rows, schema):
    return spark.createDataFrame(rows, schema).coalesce(1)


def text_in(folder):
    return b"".join(part.read_bytes() for part in sorted(folder.glob("part-*"))).decode()


def lines_in(folder):
    *lines, rest = text_in(folder).split("\n")
    assert rest == ""
    return sorted(lines)

"""Records in, exhibits out: figures, tables, intervals, claims and citations."""

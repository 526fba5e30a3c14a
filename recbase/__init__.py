"""What `uem` and `qgraph` both need: tables, ids, ranking, metrics and model files."""

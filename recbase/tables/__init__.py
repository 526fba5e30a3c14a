"""One reader for every kind of table, and the meaning of its cells."""

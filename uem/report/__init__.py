"""A fit for people who do not use Python: as a web page, and as a map layer."""

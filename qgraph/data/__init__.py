"""Who interacted with what: the arrays, their readers and their splits."""

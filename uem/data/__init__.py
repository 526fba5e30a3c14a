"""Who did what, where and when: the arrays, their readers and their splits."""

"""Five ways from posts to a posterior, one a file."""

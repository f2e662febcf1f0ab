"""The route of `fast` and `accurate`: a coarse map, a second look, and the outline pass."""

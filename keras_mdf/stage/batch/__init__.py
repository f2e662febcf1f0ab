"""The work of `keras-mdf predict` and `mdf-stage`: many inputs, each to its output."""

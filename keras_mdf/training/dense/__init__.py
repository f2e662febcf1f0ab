"""Training on whole photos."""

"""From samples to a model folder. `fit.py` holds the outline."""

"""Bundles that deploy: SavedModel for TF Serving, ONNX, and the Python stage."""

"""The Keras model from photos to maps."""

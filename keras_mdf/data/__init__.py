"""Photos with masks: finding them, reading them, and turning them into region samples."""

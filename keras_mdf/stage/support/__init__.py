"""Files, threads, hardware and fingerprints."""

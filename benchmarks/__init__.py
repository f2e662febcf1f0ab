"""Speed and accuracy beside U2-Net. Run `python -m benchmarks --help`."""

"""Turn raw footage into a frame-interpolation dataset, measure it, and train on it."""

__version__ = "0.1.0"

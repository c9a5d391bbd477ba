"""Put a trained network to work: evaluation and interpolation."""

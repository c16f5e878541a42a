"""Ways to test a readout: on reshuffled arms, under small changes, and on later data."""

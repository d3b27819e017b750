"""What the nodes share: lifecycle, parameters, QoS, diagnostics and backpressure."""

"""The nodes: parameters in, messages out, no maths."""

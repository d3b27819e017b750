"""The `bayes-color` command: options in, files out, no maths."""

"""Tables, curves and pages from scores."""

"""From typed settings to a result."""

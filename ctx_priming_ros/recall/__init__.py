"""The estimate of how much is found, of what whole frames would give."""

"""One file for each kind of model, result or message."""

"""How the shipped network and rule sets are made. Never installed; see docs/model.md."""

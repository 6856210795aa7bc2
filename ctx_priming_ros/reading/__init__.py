"""The Inventory's own stages: where to look, each object's best view and text, and the files."""

"""What focusing does for one detector on one video."""

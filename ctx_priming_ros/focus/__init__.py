"""Where a detector looks and how closely: regions, tiles, tracks and the audit."""

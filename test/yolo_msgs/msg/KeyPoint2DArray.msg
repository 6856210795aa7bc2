KeyPoint2D[] data

"""What every other part stands on: errors, sizes, frames, boxes, class names and matching."""

"""Whatever is read or written: encodings, photos, videos, bags, labels and rules files."""

"""What the nodes share. The nodes themselves are in the folder above."""

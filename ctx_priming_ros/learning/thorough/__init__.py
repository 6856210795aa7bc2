"""`train --thorough`: fine-tunes the scene network for the targets. The only code that needs torch."""

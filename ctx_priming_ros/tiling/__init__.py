"""One canvas from all that the cameras ask to be shown, and the way back to their pixels."""

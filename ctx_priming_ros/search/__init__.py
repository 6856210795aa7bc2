"""What each camera asks to be shown: its tracks, and the places where unseen objects may be."""

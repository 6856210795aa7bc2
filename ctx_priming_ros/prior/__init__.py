"""The paper: cues, the network, rings, rules and fusion. Arrays in, arrays out."""

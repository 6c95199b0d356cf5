"""Known ways in which libraries like this one hang, crash or mislead, through each interface."""

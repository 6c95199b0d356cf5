"""The passes over one chunk of rows: gather, forward, backward and update."""

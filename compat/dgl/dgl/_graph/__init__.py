"""The parts of `DGLGraph`, each a subclass of the one before: structure, features, queries, changes and messages."""

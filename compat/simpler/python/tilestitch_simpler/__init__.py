"""simpler's Python interface, on tilestitch. `modules.install` makes it importable under simpler's names."""

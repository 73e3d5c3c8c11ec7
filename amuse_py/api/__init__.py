"""The Python interface, which `amuse_py` exports. The command line calls the same functions."""

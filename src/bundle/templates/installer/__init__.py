"""The parts of tools/install.py. They run on Python 3.5 and later."""

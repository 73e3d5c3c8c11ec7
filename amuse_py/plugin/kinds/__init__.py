"""The base class and the contract of each kind of plugin."""

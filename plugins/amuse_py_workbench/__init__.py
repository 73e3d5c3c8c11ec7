"""The command `label`, and the web page on which a collection is labelled."""

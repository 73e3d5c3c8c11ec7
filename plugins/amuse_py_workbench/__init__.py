"""The commands `similar` and `label`, and the web page on which a collection is labelled."""

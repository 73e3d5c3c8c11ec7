"""The keys that describe a table as it was published: templates, joins and conditions."""

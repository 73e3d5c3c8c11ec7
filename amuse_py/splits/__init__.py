"""Divides tracks into training and test sets without a leak."""

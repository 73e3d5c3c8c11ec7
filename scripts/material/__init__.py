"""Synthetic multitrack songs, made of redistributable sounds, for training the separators."""

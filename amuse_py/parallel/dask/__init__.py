"""Jobs on a Dask cluster, ours or the user's."""

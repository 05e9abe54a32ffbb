"""Workers, Dask and the external sort."""

"""Bootstrap intervals. SciPy has no studentized one, and its BCa is quadratic and NaN on ties."""

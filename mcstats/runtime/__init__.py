"""Random streams, errors, storage and other plumbing. Nothing here knows statistics."""

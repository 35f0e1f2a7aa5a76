"""What can be learnt from a sample: descriptions, the bootstrap and tests of fit."""

"""What is kept of the draws, in bounded memory.

A summary is immutable. `of` makes one from a block, and `merge` appends a later one, so an
interrupt can never leave a run half updated.
"""

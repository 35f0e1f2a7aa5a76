"""What is drawn: the forms of sampler, the registry, games and their exact chains."""

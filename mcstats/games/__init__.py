"""Rules written once: dice, enumeration, exact laws and tables."""

"""Tests of fit whose p-values hold for discrete data and for fitted parameters."""

"""Samplers of a rare event, and the pilot that sets them up. They work in normal scores."""

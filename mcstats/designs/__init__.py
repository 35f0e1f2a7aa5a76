"""How draws that depend on one another become nearly independent units, and so an interval."""

"""Studies built on the public interface of mcstats."""

"""The parts of bench.py. A group of benchmarks is a module with a `BENCHMARKS` table."""

"""Timings and accuracies, compared with other libraries: `python -m benchmarks --help`.

Each module in `__main__.GROUPS` defines `run_benchmark(data_directory)`, which prints its tables.
"""

"""Speed and accuracy beside other tools. `python -m benchmarks --help` lists the suites."""

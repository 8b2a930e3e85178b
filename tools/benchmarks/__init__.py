"""The benchmarks behind `tools/bench`: one module each, with `run(quick) -> list[Row]`."""

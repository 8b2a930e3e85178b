"""Development tools: the pinned toolchain, recording, the demo and the benchmarks."""

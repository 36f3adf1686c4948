"""Each module here is a suite: it has `run(settings) -> list[Table]`, and may have default SECONDS and REPEATS."""

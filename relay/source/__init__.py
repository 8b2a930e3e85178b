"""Pure functions over Go source text. None of them needs a parser or does I/O."""

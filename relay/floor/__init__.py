"""The floor: the real tools and the discipline, run on the written code for one verdict."""

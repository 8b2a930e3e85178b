class ExtractorError(Exception):
    """The extractor gave no answer. The message names the cause and the fix."""

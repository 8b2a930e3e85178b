"""The limits on what the relay reads. On the quick path, so it imports nothing."""

# Of a file, a line of the protocol, a host's event, and whatever a command reads.
LARGEST_INPUT = 32 << 20
OVER_THE_LIMIT = f"over the limit of {LARGEST_INPUT >> 20} MB"
DEEPEST_NESTING = 64

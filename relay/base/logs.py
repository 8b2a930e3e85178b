"""Each step of a query, and why it was taken. `-v` shows them."""

import logging

log = logging.getLogger("relay")

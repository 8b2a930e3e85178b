"""The op table and the four queries: which checks a change needs, and one verdict from them."""

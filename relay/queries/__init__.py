"""The four queries, and the steps that they are made of."""

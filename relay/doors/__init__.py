"""Front doors: thin transports over the one op table in `relay.oracle`."""

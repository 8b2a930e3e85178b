"""What a transcript is: messages, placeholders, rules and server profiles."""

"""What every room stands on: the model, errors, limits, settings, children and schemas."""

"""What users type or name: arguments, specs and their own code, with the checks on them."""

"""Any function from observations to actions as an agent, under the wrappers that it was trained with."""

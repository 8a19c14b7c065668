"""This folder has the questions that an episode can ask. A question's file holds all that is special to it.

A question imports its stopping rule and its lower bound only when it is asked for them. They load numba and SciPy, and
registering the env ids has to stay quick.
"""

"""Fixtures of the system tests, which drive the built programs as a user would."""

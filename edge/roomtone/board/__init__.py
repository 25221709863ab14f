"""Putting roomtone on a board, and checking it there."""

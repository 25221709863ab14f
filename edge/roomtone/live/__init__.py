"""Listening to a microphone or a pipe for as long as it runs."""

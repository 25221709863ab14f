"""The two papers that roomtone implements, and the commands that reproduce them."""

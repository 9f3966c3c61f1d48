"""The structure of a web page: its elements, its head and its article."""

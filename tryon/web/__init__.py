"""The fitting room: a web page and its HTTP API."""

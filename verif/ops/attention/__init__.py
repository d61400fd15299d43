"""The operators of a transformer's attention block, and the updates of its cache."""

"""Builders as tables of forms, and the nodes that several families write."""

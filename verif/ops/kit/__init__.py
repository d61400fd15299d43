"""What several families of operators share. Every other package beside it is one family."""

"""What operators that slide a window over a channels-last image share."""

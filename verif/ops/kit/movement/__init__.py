"""For operators that only move data. `family.movement` makes one."""

"""Types and small services that every other subpackage builds on. It imports none of them."""

"""Register descriptions, and the forms made from them."""

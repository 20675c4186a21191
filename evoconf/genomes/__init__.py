"""Field kinds: how each is stored, drawn, decoded and read back."""

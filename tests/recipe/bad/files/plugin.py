raise SystemExit("validate must not run this, though it mentions creep")

"""Read a folder or a listing of photos, and derive its items, their history and their palettes."""

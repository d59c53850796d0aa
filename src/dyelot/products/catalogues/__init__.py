"""From a folder or a listing of photos to items, their history and their palettes."""

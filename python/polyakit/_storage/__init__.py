"""Files that polyakit writes: whole or not at all, and versioned where it reads them back."""

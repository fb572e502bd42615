"""What users see: summaries, plots and progress bars."""

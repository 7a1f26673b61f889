"""What each part of a trained circuit does, and what building it would take."""

"""What a model learns from: labelled wells, their windows, and generated ones."""

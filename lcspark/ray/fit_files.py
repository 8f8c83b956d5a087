"""What workers leave in a fit's folder. The driver reads these names before it imports Ray."""

FITTED, PROGRESS, DIVERGED = "fitted.safetensors", "progress.json", "diverged.txt"

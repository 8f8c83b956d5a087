"""A file for each kind of stored model, with a `detector.model.Scorer` and its `load(folder, settings)`.

The file's name is the `kind` in stored manifests, so it never changes.
"""

"""`assay report`.

Results stream once through a `Tally`, which keeps a few bytes of each in its `Groups` and a bounded sample of the
failures. `figures` makes of that one JSON document, which the command prints and `page` shows in a browser.
"""

"""`assay report`.

Results stream once through a `Tally`, which keeps a few bytes of each in its `Groups` and a bounded sample of the
failures. `figures` makes of that one JSON document, which `text` shows in a terminal and `page` in a browser.
"""

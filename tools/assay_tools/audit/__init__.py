"""`assay audit`.

`twins` and `overlap` compare tasks with each other. `checks` makes up responses to one task (its known answer,
`junk` and `mutants`) and draws findings from their grades. Nothing is run or compared here: a check yields tasks,
and `runner` takes many checks at once through the engine.
"""

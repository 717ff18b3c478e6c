"""The engine: it validates tasks, follows recipes, and has responses graded in local lanes or behind a queue."""

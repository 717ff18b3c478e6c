workers: 1
plugins:
  as_labelled: more_graders:as_labelled

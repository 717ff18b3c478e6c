plugins:
  anagram: anagram:AnagramGrader
  palindrome: my_graders:is_palindrome
  other_names: more_graders:other_names
  other_names_and_prompt: more_graders:other_names_and_prompt
  one_known_name: more_graders:one_known_name
  verl_names: more_graders:verl_names
  positional_only: more_graders:positional_only
  any_arguments: more_graders:any_arguments
  with_default: more_graders:with_default
  with_bound_argument: more_graders:with_bound_argument
  echoes_prompt: more_graders:echoes_prompt
  callable_object: more_graders:callable_object
  explains: more_graders:explains
  numpy_score: more_graders:numpy_score
  misbehaves: more_graders:misbehaves
  text: more_graders:other_names
  longest: more_graders:Longest

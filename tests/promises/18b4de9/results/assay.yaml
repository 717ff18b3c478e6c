workers: 1
plugins:
  palindrome: my_graders:is_palindrome

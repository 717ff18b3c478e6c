# The plug-in cannot be loaded, so its results are `error`.
workers: 1
plugins:
  palindrome: not_installed:is_palindrome

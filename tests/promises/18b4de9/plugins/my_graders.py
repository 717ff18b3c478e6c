def is_palindrome(response, reference):
    """The response reads the same in both directions."""
    return response == response[::-1]

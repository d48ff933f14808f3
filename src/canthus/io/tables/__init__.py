"""Tables of numbers as people and spreadsheets save them. What is ambiguous is refused, never guessed."""

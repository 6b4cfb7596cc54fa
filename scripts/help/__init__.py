"""What a program's --help says, and the forms that it is turned into."""

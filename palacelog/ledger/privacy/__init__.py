"""The privacy filter, which removes private spans and secrets before anything is stored."""

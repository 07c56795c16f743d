"""`python -m palacelog`, for where the `palacelog` script is not on the PATH."""

from palacelog.commands.app import main

if __name__ == "__main__":
    main()

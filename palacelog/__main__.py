"""`python -m palacelog`, for where the `palacelog` script is not on the PATH."""

from palacelog.commands._main import main

if __name__ == "__main__":
    main()

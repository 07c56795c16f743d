"""`python -m palacelog.hooks`, for where the `palacelog-hook` script cannot be found."""

from palacelog.hooks._main import main

if __name__ == "__main__":
    main()

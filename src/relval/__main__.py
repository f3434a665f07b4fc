"""``python -m relval``."""

from relval.cli import main

if __name__ == "__main__":
    main()

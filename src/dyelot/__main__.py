"""`python -m dyelot`."""

from dyelot.cli import main

if __name__ == "__main__":
    main()

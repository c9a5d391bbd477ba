"""`python -m uhdn`, which is also how `torchrun -m uhdn train` starts it."""

from uhdn.cli import main

if __name__ == "__main__":
    main(prog_name="uhdn")

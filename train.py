"""The one entry point, also installed as `rlx-train`. Try `python train.py --help`."""

from rlx.cli.train import main

if __name__ == "__main__":
    main()

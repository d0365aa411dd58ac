"""`eitrbf run`, from a checkout: python run.py -m reg=none,tikhonov,lasso,enet"""

import sys

from eitrbf.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["run", *sys.argv[1:]]))

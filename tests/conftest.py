import os
from pathlib import Path

# The package is imported from python/, which holds no library.
os.environ.setdefault("SNUGFIT_LIBRARY", str(Path(__file__).parent.parent / "build/libsnugfit.so"))

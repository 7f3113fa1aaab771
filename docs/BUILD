# The manual. Tests read it to keep it true.

exports_files(glob(["*.md"]))

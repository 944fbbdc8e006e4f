whatis("marimo, with a Python of its own")
prepend_path("PATH", "@CACHE@/marimo/bin")

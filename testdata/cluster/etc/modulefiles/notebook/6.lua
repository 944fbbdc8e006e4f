whatis("Notebook 6")
prepend_path("PATH", "@CACHE@/notebook6/bin")

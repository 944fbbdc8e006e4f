whatis("Apptainer, with no privileges")
append_path("PATH", "@CACHE@/apptainer/bin")

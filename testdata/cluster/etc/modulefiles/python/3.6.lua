whatis("The oldest Python that the job supervisor supports, with JupyterLab 3 and Notebook 6")
prepend_path("PATH", "@CACHE@/jupyter36/bin")

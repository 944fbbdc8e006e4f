whatis("JupyterLab 4 and Notebook 7")
prepend_path("PATH", "@CACHE@/jupyterlab/bin")

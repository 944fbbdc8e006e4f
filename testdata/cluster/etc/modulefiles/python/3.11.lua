whatis("Python with virtualenv and the wheelhouse, and no Jupyter")
prepend_path("PATH", "@CACHE@/python/bin")
setenv("PIP_CONFIG_FILE", "/etc/pip.conf")

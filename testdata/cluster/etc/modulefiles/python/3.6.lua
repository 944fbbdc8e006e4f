whatis("The oldest Python that the job supervisor supports")
prepend_path("PATH", "@CACHE@/python36/bin")
